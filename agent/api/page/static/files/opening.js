// Which file is on show. Unsaved text is never left without asking.

import { html } from "../parts.js";
import { confirmLoss } from "../prompts.js";
import { state, update } from "../store.js";
import { t } from "../words/index.js";

let hasUnsavedText = false;
let opener = null;

addEventListener("beforeunload", (event) => hasUnsavedText && event.preventDefault());

export function setUnsaved(value) {
  hasUnsavedText = value;
}

export async function mayLeave() {
  return !hasUnsavedText || confirmLoss(t.discardTitle, t.discardBody, t.discard);
}

/** `options` may name a `tab` (text, edit, new or history) and a `line`. */
export async function openFile(path, options) {
  if (!(await mayLeave())) return;
  if (!state.opened) opener = document.activeElement;
  // The file stays with its thread, also when another conversation is opened.
  update({ opened: { path, threadId: state.chat.id, tab: "text", ...options }, pane: "files" });
}

export function showTab(tab) {
  update({ opened: { ...state.opened, tab, line: null } });
}

export async function closeFile() {
  if (!(await mayLeave())) return;
  update({ opened: null });
  requestAnimationFrame(() => opener?.focus());
}

export function FileLink({ path, children }) {
  const open = () => openFile(path.startsWith("/") ? path : `/${path}`);
  return html`<button type="button" class="link path" onClick=${open}>${children ?? path}</button>`;
}
