// What can be done to a file from more than one view.

import { ask, confirmLoss, tell } from "../prompts.js";
import { refreshFiles, state, update } from "../store.js";
import { t } from "../words/index.js";
import { dropFile, openFile } from "./opening.js";
import { isMemory, nameOf, readBytes, remove } from "./remote.js";

const DOWNLOAD_MS = 60_000;

export async function download(place) {
  // Through a blob, because a plain link cannot carry the key.
  const href = URL.createObjectURL(new Blob([await readBytes(place)], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: nameOf(place.path) }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
}

/** Prints all of the open file, also what scrolling has not brought in yet. */
export function printFile(path) {
  update({ isPrinting: true });
  requestAnimationFrame(() => {
    document.title = nameOf(path).replace(/\.\w+$/, ""); // the name that a PDF is offered under
    addEventListener("afterprint", () => update({ isPrinting: false }), { once: true });
    print();
  });
}

export async function deleteFile(place) {
  const { path } = place;
  const body = [path.endsWith("/") && t.deleteFolderBody, isMemory(path) ? t.deleteMemoryBody : t.noUndo];
  if (!(await confirmLoss(t.deleteIt(nameOf(path)), body.filter(Boolean).join(" "), t.delete))) return;
  await remove(place);
  gone(path, t.deletedIt(nameOf(path)));
}

export async function forgetFile(place) {
  if (!(await confirmLoss(t.forgetIt(nameOf(place.path)), t.forgetBody, t.forget))) return;
  await remove(place, { forget: true });
  gone(place.path, t.forgotIt(nameOf(place.path)));
}

export async function newFile(folder) {
  const answer = await ask({
    title: t.newFileIn(folder),
    label: t.name,
    text: "notes.md",
    choices: { yes: t.create },
  });
  if (answer?.text) await openFile(folder + answer.text.replace(/^\/+/, ""), { tab: "new" });
}

function gone(path, message) {
  if (state.opened?.path === path) dropFile();
  refreshFiles();
  tell(message);
}
