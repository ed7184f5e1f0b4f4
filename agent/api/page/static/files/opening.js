// Which file is on show. Unsaved text is never left without asking.

import { addressOf, rewriteAddress } from "../address.js";
import { warnOnLeaving } from "../kept.js";
import { html } from "../parts.js";
import { confirmLoss } from "../prompts.js";
import { state, update } from "../store.js";
import { t } from "../words/index.js";

// Marks an entry of the browser's history that differs from the one before it only by the open file.
const ON_TOP = "file";

let hasUnsavedText = false;
let origin = null; // {element, pane} from which the file was opened

warnOnLeaving(() => hasUnsavedText);

export function setUnsaved(value) {
  hasUnsavedText = value;
}

export async function mayLeave() {
  return !hasUnsavedText || confirmLoss(t.discardTitle, t.discardBody, t.discard);
}

/** `options` may name a `tab` (text, edit, new or history), a `line` and a `threadId`. */
export async function openFile(path, options) {
  if (!(await mayLeave())) return;
  const opened = { path, threadId: state.chat.id, tab: "text", ...options };
  if (!state.opened) {
    origin = { element: document.activeElement, pane: state.pane };
    history.pushState(ON_TOP, "", addressOf(state.chat.id, opened));
  }
  update({ opened, pane: "files" });
  rewriteAddress();
}

export function showTab(tab) {
  update({ opened: { ...state.opened, tab, line: null } });
  rewriteAddress();
}

export async function closeFile() {
  if (await mayLeave()) dropFile();
}

/** Closes the file without a question. */
export function dropFile() {
  hasUnsavedText = false;
  if (history.state === ON_TOP) return history.back();
  show(null);
  rewriteAddress();
}

/** Shows the file that the address names. Says false if the user would rather stay. */
export async function followAddress(opened) {
  if (addressOf(null, opened) === addressOf(null)) return true;
  if (hasUnsavedText && !(await mayLeave())) return false;
  show(opened);
  return true;
}

function show(opened) {
  const { element, pane = state.pane } = origin ?? {};
  update({ opened, pane: opened ? "files" : pane });
  if (opened) return;
  origin = null;
  requestAnimationFrame(() => element?.focus());
}

export function FileLink({ path, children }) {
  const open = () => openFile(path.startsWith("/") ? path : `/${path}`);
  return html`<button type="button" class="link path" onClick=${open}>${children ?? path}</button>`;
}
