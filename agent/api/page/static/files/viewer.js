// One file: its text, its history, and what can be done with it.

import { useEffect, useRef, useState } from "preact/hooks";

import { html, IconButton, isComposing, Notice, useFirst, useFocus, useLoaded } from "../parts.js";
import { report } from "../prompts.js";
import { state } from "../store.js";
import { Markdown } from "../text/markdown.js";
import { Csv, DocumentText } from "../text/tables.js";
import { t } from "../words/index.js";
import { deleteFile, download, printFile } from "./actions.js";
import { Editor } from "./editor.js";
import { History } from "./history.js";
import { closeFile, mayLeave, showTab } from "./opening.js";
import { isMemory, isReadOnly, isUpload, nameOf, readBytes, readText } from "./remote.js";

const SHOWN_CHARACTERS = 100_000;
// Not SVG, which can hold a script.
const PICTURE = /\.(png|jpe?g|gif|webp)$/i;
const DOCUMENT = /\.(pdf|docx|xlsx|pptx|eml|html?)$/i;
const FRONT_MATTER = /^---\r?\n([^]*?)\r?\n---\r?\n/;

export function Viewer({ place }) {
  const { path, tab } = place;
  const title = useFocus();
  const isPicture = isUpload(path) && PICTURE.test(path);
  const read = async () => (isPicture || tab === "new" ? null : readText(place));
  const loaded = useLoaded(read, [state.filesVersion, tab === "new"]);
  const isMissing = tab === "new" || loaded.error?.status === 404;
  const canEdit = !isMissing && !isReadOnly(path) && !isUpload(path) && loaded.error?.status !== 415;
  const tabs = ["text", canEdit && "edit", isMemory(path) && "history"].filter(Boolean);
  const pick = async (name) => name !== tab && (await mayLeave()) && showTab(name);
  const onKeyDown = (event) =>
    event.key === "Escape" && !isComposing(event) && (event.preventDefault(), closeFile());
  return html`<div class="viewer" onKeyDown=${onKeyDown}>
    <header class="bar">
      <${IconButton} icon="back" label=${t.backToFiles} onClick=${closeFile} />
      <h2 ref=${title} tabindex="-1" data-home title=${path}>${nameOf(path)}<small>${path}</small></h2>
      ${tab === "text" && loaded.value && html`<${IconButton} icon="print" label=${t.print} onClick=${() => printFile(path)} />`}
      ${!isMissing && html`<${IconButton} icon="download" label=${t.download} onClick=${() => download(place).catch(report)} />`}
      ${
        !isMissing &&
        !isReadOnly(path) &&
        html`<${IconButton}
          icon="trash"
          label=${t.delete}
          onClick=${() => deleteFile(place).catch(report)}
        />`
      }
    </header>
    ${
      tabs.length > 1 &&
      tab !== "new" &&
      html`<div class="tabs">
        ${tabs.map((name) => html`<button aria-pressed=${name === tab} onClick=${() => pick(name)}>${t.tabs[name]}</button>`)}
      </div>`
    }
    <div class="scroll" key=${tab}>
      ${tab === "history" && html`<${History} place=${place} />`}
      ${(tab === "edit" || tab === "new") && html`<${Editor} place=${place} />`}
      ${tab === "text" && (isPicture ? html`<${Picture} place=${place} />` : html`<${Content} place=${place} ...${loaded} />`)}
    </div>
  </div>`;
}

function Content({ place, value, error, standIn }) {
  const note = (words) => html`<${Notice}>${words}<//>`;
  const isExtracted = DOCUMENT.test(place.path) && isUpload(place.path);
  if (error?.status === 404) return note(isMemory(place.path) ? t.memoryMissing : t.fileMissing);
  if (error?.status === 415) return note(`${error.message}\n${t.downloadInstead}`);
  if (!value) return standIn;
  if (!value.text.trim()) return html`<p class="hint">${t.emptyFile}</p>`;
  return html`
    ${isExtracted && note(t.extracted)}
    ${place.line ? html`<${AtLine} text=${value.text} line=${place.line} />` : html`<${Text} text=${value.text} path=${place.path} isExtracted=${isExtracted} />`}
  `;
}

function Text({ text, path, isExtracted }) {
  const [shown, more] = useFirst(text, SHOWN_CHARACTERS);
  if (isExtracted) return html`<${DocumentText} text=${text} />`;
  if (/\.[ct]sv$/i.test(path)) return html`<${Csv} text=${text} />`;
  if (!/\.(md|markdown)$/i.test(path))
    return html`<pre class="plain">${shown}</pre>
      ${more}`;
  return html`<${Markdown}
      text=${shown.replace(FRONT_MATTER, (_, fields) => `~~~\n${fields}\n~~~\n`)}
    />${more}`;
}

/** The text around a search hit. */
function AtLine({ text, line }) {
  const mark = useRef();
  useEffect(() => void mark.current.scrollIntoView({ block: "center" }), [line]);
  const lines = text.split("\n");
  const before = lines
    .slice(0, line - 1)
    .map((each) => `${each}\n`)
    .join("");
  const [after, more] = useFirst(`\n${lines.slice(line).join("\n")}`, SHOWN_CHARACTERS);
  const start = before.length > SHOWN_CHARACTERS ? `…${before.slice(-SHOWN_CHARACTERS)}` : before;
  return html`<pre class="plain">${start}<mark ref=${mark}>${lines[line - 1]}</mark>${after}</pre>
    ${more}`;
}

function Picture({ place }) {
  const [isBroken, setBroken] = useState(false);
  const { value: url, standIn } = useLoaded(async () => URL.createObjectURL(await readBytes(place)), []);
  useEffect(() => () => url && URL.revokeObjectURL(url), [url]);
  if (isBroken) return html`<p class="hint">${t.downloadInstead}</p>`;
  return (
    standIn ||
    html`<img class="picture" src=${url} alt=${nameOf(place.path)} onError=${() => setBroken(true)} />`
  );
}
