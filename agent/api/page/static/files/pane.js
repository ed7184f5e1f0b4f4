// The right pane: the tree or search results, or one file.

import { useState } from "preact/hooks";

import { html, IconButton, Loading, pickFiles, SearchBox, useHasSettled, useLoaded } from "../parts.js";
import { state } from "../store.js";
import { t } from "../words/index.js";
import { openFile } from "./opening.js";
import { search } from "./remote.js";
import { Tree } from "./tree.js";
import { uploadPicked } from "./uploads.js";
import { Viewer } from "./viewer.js";

export function Files() {
  const [typed, setTyped] = useState("");
  const query = typed.trim();
  const { opened } = state;
  const pick = () => pickFiles(uploadPicked);
  // Hidden, not removed, so that the tree keeps its open folders.
  return html`<aside class="files" aria-label=${t.files}>
    <div class="browser" hidden=${Boolean(opened)}>
      <header class="bar">
        <${SearchBox} label=${t.search} value=${typed} onInput=${setTyped} />
        <${IconButton} icon="upload" label=${t.upload} onClick=${pick} />
      </header>
      ${query && html`<div class="scroll"><${Search} key=${query} query=${query} /></div>`}
      <div class="scroll" tabindex="-1" data-home hidden=${Boolean(query)}><${Tree} /></div>
    </div>
    ${opened && html`<${Viewer} key=${`${opened.threadId}${opened.path}`} place=${opened} />`}
  </aside>`;
}

function Search({ query }) {
  return useHasSettled() ? html`<${Hits} query=${query} />` : html`<${Loading} />`;
}

function Hits({ query }) {
  const { value: hits, standIn } = useLoaded(() => search(query), [query, state.filesVersion]);
  if (standIn) return standIn;
  if (!hits.length) return html`<p class="hint" role="status">${t.noHits}</p>`;
  return html`<ul class="hits">
    ${hits.map(
      ({ path, line, text }) =>
        html`<li>
          <button onClick=${() => openFile(path, { line })}>
            <strong>${path}<small>${t.line(line)}</small></strong>
            <span>${excerpt(text, query)}</span>
          </button>
        </li>`,
    )}
  </ul>`;
}

/** The passage from shortly before the first word of the query, with those words marked. */
function excerpt(text, query) {
  const segments = [...new Intl.Segmenter("zh", { granularity: "word" }).segment(query)];
  const words = segments.map(({ segment }) => segment).filter((word) => /^[\p{L}\p{N}]{2,}$/u.test(word));
  if (!words.length) return text;
  const pattern = new RegExp(`(${words.join("|")})`, "iu");
  const start = Math.max(0, text.search(pattern) - 40);
  const parts = `${start ? "…" : ""}${text.slice(start)}`.split(pattern);
  return parts.map((part, i) => (i % 2 ? html`<mark>${part}</mark>` : part));
}
