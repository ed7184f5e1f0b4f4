// Files and folders dropped on the page.

import { useEffect, useState } from "preact/hooks";

import { report } from "../prompts.js";
import { UPLOADS } from "./mounts.js";
import { upload } from "./uploads.js";

const folderAt = ({ target }) => target.closest?.("[data-folder]")?.dataset.folder ?? UPLOADS;

/** Gives the folder that a drop would go to, while files are dragged over the page. */
export function useDrop() {
  const [folder, setFolder] = useState(null);
  useEffect(() => {
    const mounted = new AbortController();
    const on = (name, handle) => {
      const listener = (event) => {
        if (!event.dataTransfer.types.includes("Files")) return;
        event.preventDefault();
        handle(event);
      };
      addEventListener(name, listener, { signal: mounted.signal });
    };
    on("dragover", (event) => setFolder(folderAt(event)));
    on("dragleave", (event) => event.relatedTarget || setFolder(null));
    on("drop", (event) => {
      setFolder(null);
      dropped(event.dataTransfer, folderAt(event)).then(upload).catch(report);
    });
    return () => mounted.abort();
  }, []);
  return folder;
}

async function dropped({ items }, folder) {
  const found = [...items]
    .filter(({ kind }) => kind === "file")
    .map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry?.isDirectory ? filesIn(entry, folder) : { file, path: folder + file.name };
    });
  return (await Promise.all(found)).flat();
}

async function filesIn(entry, folder) {
  const path = folder + entry.name;
  if (entry.isFile) return [{ path, file: await new Promise((...settle) => entry.file(...settle)) }];
  const reader = entry.createReader();
  const files = [];
  // A reader gives its entries in batches, then an empty one.
  for (let batch; (batch = await new Promise((...settle) => reader.readEntries(...settle))).length;) {
    for (const child of batch)
      if (!child.name.startsWith(".")) files.push(...(await filesIn(child, `${path}/`)));
  }
  return files;
}
