// What one turn or one request did to stored files, and taking it back.

import { useState } from "preact/hooks";

import { html, Problem, useFirst, useLoaded } from "../parts.js";
import { tell } from "../prompts.js";
import { refreshFiles, state } from "../store.js";
import { ago, t } from "../words/index.js";
import { authorOf, ThreadLink } from "./history.js";
import { openFile } from "./opening.js";
import { changes, undo } from "./remote.js";

const SHOWN_CHANGES = 30;
const SHOWN_PATHS = 5;

/** The changes of a thread, by the id of the message that began their turn. */
export function useChangesOf(chat) {
  const load = async () => Map.groupBy(chat.id ? await changes(chat.id) : [], (change) => change.message_id);
  return useLoaded(load, [chat.id, chat.isRunning || state.filesVersion]).value ?? new Map();
}

export function RecentChanges() {
  const { value = [], standIn } = useLoaded(() => changes(), [state.filesVersion]);
  const [shown, more] = useFirst(value, SHOWN_CHANGES);
  if (standIn) return standIn;
  if (!value.length) return html`<p class="hint">${t.noChanges}</p>`;
  const row = (change) =>
    html`<li key=${change.id}>
      <${Change}
        change=${change}
        title=${html`${(change.undoes ? t.undoneBy : t.changedBy)(authorOf(change))} <small>${ago(change.at)}</small>`}
      />
      ${change.thread_id && html`<footer><${ThreadLink} id=${change.thread_id} /></footer>`}
    </li>`;
  return html`<ol class="changes">
      ${shown.map(row)}
    </ol>
    ${more}`;
}

export function Change({ change: { id, paths, undone }, title }) {
  const [isBusy, setBusy] = useState(false);
  const [problem, setProblem] = useState(null);
  const [isWhole, setWhole] = useState(paths.length <= SHOWN_PATHS);
  const takeBack = async () => {
    setBusy(true);
    setProblem(null);
    await undo(id).then(
      () => tell(t.undid),
      ({ message }) => setProblem(message),
    );
    refreshFiles();
    setBusy(false);
  };
  const link = (path) =>
    html`<li><button class="link" onClick=${() => openFile(path, { tab: "history" })}>${path}</button></li>`;
  return html`<section class="change">
    <header>
      <strong>${title}</strong>
      ${undone ? html`<small>${t.undone}</small>` : html`<button disabled=${isBusy} onClick=${takeBack}>${t.undo}</button>`}
    </header>
    <ul>
      ${(isWhole ? paths : paths.slice(0, SHOWN_PATHS)).map(link)}
      ${!isWhole && html`<li><button class="link" onClick=${() => setWhole(true)}>${t.andMore(paths.length - SHOWN_PATHS)}</button></li>`}
    </ul>
    ${problem && html`<${Problem} message=${problem} />`}
  </section>`;
}
