// The address names the open thread and file, so that a reload keeps them and Back closes the file.

import { state } from "./store.js";

export function addressOf(threadId, opened = state.opened) {
  const parts = {
    thread: threadId,
    file: opened?.path,
    // A file stays with its thread, also when another conversation is opened.
    of: opened?.threadId !== threadId && opened?.threadId,
    tab: opened?.tab !== "text" && opened?.tab,
  };
  return `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value))}`;
}

export function inAddress() {
  const parts = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const { thread = null, file, of = thread, tab = "text" } = parts;
  return { threadId: thread, opened: file ? { path: file, threadId: of, tab } : null };
}

export function rewriteAddress(entry = history.state) {
  history.replaceState(entry, "", addressOf(state.chat.id));
}
