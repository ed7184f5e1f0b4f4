// The unsent message of each thread. It outlasts a reload, but not the tab.

import { state, update } from "../store.js";

const slot = (threadId) => `deepshelf.draft.${threadId ?? "new"}`;
const drafts = new Map();

export const savedDraft = (threadId) => drafts.get(threadId) ?? sessionStorage.getItem(slot(threadId)) ?? "";

export function setDraft(threadId, text) {
  drafts.set(threadId, text);
  if (state.chat.id === threadId) update({ draft: text });
  try {
    sessionStorage.setItem(slot(threadId), text);
  } catch {
    sessionStorage.removeItem(slot(threadId)); // too long for the browser's storage
  }
}
