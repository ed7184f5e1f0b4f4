// The mounts and their folders. A folder is listed only while it is open.

import { useMemo, useState } from "preact/hooks";

import { changedByLastTurn } from "../chat/turns.js";
import { Fold, html, Icon, IconButton, useFirst, useLoaded } from "../parts.js";
import { report } from "../prompts.js";
import { state } from "../store.js";
import { ago, size, t } from "../words/index.js";
import { deleteFile, newFile } from "./actions.js";
import { openFile } from "./opening.js";
import { history, isInThread, isReadOnly, list, nameOf } from "./remote.js";

const MOUNTS = { memories: "memory", uploads: "attach", workspace: "edit", skills: "book" };
const FRAMEWORK = ["conversation_history", "large_tool_results"];
const SHOWN_ENTRIES = 100;

export function Tree() {
  const { id, messages, runs, isMissing } = state.chat;
  const threadId = isMissing ? null : id;
  const isChanged = useMemo(() => changedByLastTurn(state.chat), [messages, runs]);
  const view = { threadId, isChanged };
  return html`
    ${Object.keys(MOUNTS).map((name) => html`<${Mount} key=${name} name=${name} view=${view} />`)}
    ${threadId && html`<${Others} key=${threadId} view=${view} />`}
  `;
}

function Mount({ name, view }) {
  const [isOpen, setOpen] = useState(name !== "skills");
  const path = `/${name}/`;
  const { title, about, empty } = t.mounts[name];
  const exists = view.threadId || !isInThread(path);
  const isWritable = exists && !isReadOnly(path);
  const content = exists
    ? html`<${Folder} key=${isInThread(path) && view.threadId} path=${path} view=${view} empty=${empty} />`
    : html`<p class="hint">${empty}</p>`;
  return html`<section class="mount" aria-label=${title} data-folder=${isWritable ? path : null}>
    <header>
      <button class="row" aria-expanded=${isOpen} onClick=${() => setOpen(!isOpen)}>
        <span class="badge"><${Icon} name=${MOUNTS[name]} /></span>
        <span class="about"
          ><strong>${title} <code>/${name}</code></strong
          ><small>${about}</small></span
        >
        <${Icon} name="chevron" />
      </button>
      ${
        isWritable &&
        name !== "uploads" &&
        html`<${IconButton} icon="plus" label=${t.newFileIn(path)} onClick=${() => newFile(path)} />`
      }
    </header>
    ${isOpen && content} ${isOpen && name === "memories" && html`<${Deleted} view=${view} />`}
  </section>`;
}

function Folder({ path, view, empty }) {
  const { value, standIn } = useLoaded(() => list({ path, threadId: view.threadId }), [state.filesVersion]);
  // While the server is out of reach, the last listing says more than the same error in every folder.
  if (!value) return standIn;
  return value.length
    ? html`<${Entries} entries=${value} view=${view} />`
    : html`<p class="hint">${empty}</p>`;
}

function Entries({ entries, view }) {
  const [shown, more] = useFirst(entries, SHOWN_ENTRIES);
  return html`<ul class="entries">
      ${shown.map((entry) => html`<${Entry} key=${entry.path} entry=${entry} view=${view} />`)}
    </ul>
    ${more}`;
}

function Entry({ entry, view }) {
  const [isOpen, setOpen] = useState(false);
  const { path, is_dir: isFolder } = entry;
  const isWritable = !isReadOnly(path);
  const remove = () => deleteFile({ path, threadId: view.threadId }).catch(report);
  return html`<li data-folder=${isFolder && isWritable ? path : null}>
    <div class="entry">
      <button
        class="row"
        title=${path}
        aria-expanded=${isFolder ? isOpen : null}
        onClick=${() => (isFolder ? setOpen(!isOpen) : openFile(path))}
      >
        <${Icon} name=${isFolder ? "folder" : "file"} />
        <span class="name">${nameOf(path)}</span>
        ${view.isChanged(entry) ? html`<${Changed} />` : !isFolder && html`<small>${size(entry.size)}</small>`}
      </button>
      ${isWritable && html`<${IconButton} icon="trash" label=${t.deleteIt(nameOf(path))} onClick=${remove} />`}
    </div>
    ${isOpen && html`<${Folder} path=${path} view=${view} empty=${t.emptyFolder} />`}
  </li>`;
}

function Changed() {
  return html`<span class="changed" title=${t.changedHint}>${t.changed}</span>`;
}

function Deleted({ view }) {
  const { value: deleted = [] } = useLoaded(
    async () => (await history("/memories/")).deleted,
    [state.filesVersion],
  );
  const [shown, more] = useFirst(deleted, SHOWN_ENTRIES);
  const content = () =>
    html`<ul class="entries">
        ${shown.map(
          ({ path, at }) =>
            html`<li key=${path} class="entry">
              <button class="row" title=${path} onClick=${() => openFile(path, { tab: "history" })}>
                <${Icon} name="file" />
                <s class="name">${path.slice("/memories/".length)}</s>
                ${view.isChanged({ path }) ? html`<${Changed} />` : html`<small>${ago(at)}</small>`}
              </button>
            </li>`,
        )}
      </ul>
      ${more}`;
  const summary = html`${t.deletedFiles(deleted.length)}${deleted.some(view.isChanged) && html`<${Changed} />`}`;
  return deleted.length > 0 && html`<${Fold} kind="deleted" summary=${summary} content=${content} />`;
}

/** What else the root holds: loose files, and the framework's folders once used. */
function Others({ view }) {
  const load = async () => {
    const entries = await list({ path: "/", threadId: view.threadId });
    const isShown = async ({ path }) =>
      FRAMEWORK.includes(nameOf(path))
        ? (await list({ path, threadId: view.threadId })).length > 0
        : !Object.hasOwn(MOUNTS, nameOf(path));
    const shown = await Promise.all(entries.map(isShown));
    return entries.filter((_, i) => shown[i]);
  };
  // Not after every tool call: each listing of a thread reads its whole state.
  const { value = [] } = useLoaded(load, [state.chat.isRunning || state.filesVersion]);
  if (!value.length) return null;
  return html`<section class="mount" aria-label=${t.otherFiles}>
    <header>
      <div class="row">
        <span class="badge"><${Icon} name="folder" /></span>
        <span class="about"><strong>${t.otherFiles}</strong><small>${t.mounts.workspace.about}</small></span>
      </div>
    </header>
    <${Entries} entries=${value} view=${view} />
  </section>`;
}
