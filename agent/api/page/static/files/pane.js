// The right pane: the tree or search results, or one file.

import { useEffect, useState } from "preact/hooks";

import { html, Icon, IconButton, pickFiles, useLoaded } from "../parts.js";
import { state } from "../store.js";
import { t } from "../words/index.js";
import { openFile } from "./opening.js";
import { search } from "./remote.js";
import { Tree } from "./tree.js";
import { uploadPicked } from "./uploads.js";
import { Viewer } from "./viewer.js";

const TYPING_PAUSE_MS = 250;

export function Files() {
  const [typed, setTyped] = useState("");
  const [query, setQuery] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setQuery(typed.trim()), typed ? TYPING_PAUSE_MS : 0);
    return () => clearTimeout(timer);
  }, [typed]);
  const { opened } = state;
  const pick = () => pickFiles(uploadPicked);
  // Hidden, not removed, so that the tree keeps its open folders.
  return html`<aside class="files" aria-label=${t.files}>
    <div class="browser" hidden=${Boolean(opened)}>
      <header class="bar">
        <label class="search">
          <${Icon} name="lens" />
          <input
            type="search"
            placeholder=${t.search}
            aria-label=${t.search}
            value=${typed}
            onInput=${(event) => setTyped(event.target.value)}
          />
        </label>
        <${IconButton} icon="upload" label=${t.upload} onClick=${pick} />
      </header>
      ${query && html`<div class="scroll"><${Hits} query=${query} /></div>`}
      <div class="scroll" hidden=${Boolean(query)}><${Tree} /></div>
    </div>
    ${opened && html`<${Viewer} key=${`${opened.threadId}${opened.path}`} place=${opened} />`}
  </aside>`;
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
