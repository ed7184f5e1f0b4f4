// The user's threads on the server.

import { call, request } from "../api.js";
import { report } from "../prompts.js";
import { state, update } from "../store.js";
import { t } from "../words/index.js";

const PAGE = 50;
const TITLE_LENGTH = 60;

// Without `select` the platform sends each thread's whole state. Aegra refuses it, and sends no state.
let select = ["thread_id", "metadata", "status", "updated_at"];
let newestLoad = 0;

export const threadRoute = (id) => `threads/${encodeURIComponent(id)}`;
export const threadLink = (id) => (id ? `#thread=${encodeURIComponent(id)}` : "#");
export const threadInAddress = () => new URLSearchParams(location.hash.slice(1)).get("thread");
export const findThread = (id) => state.threads?.find((thread) => thread.thread_id === id);
export const titleOf = (thread) =>
  String(thread?.metadata?.title || thread?.metadata?.thread_name || t.untitled);

export async function loadThreads({ more = false } = {}) {
  const load = ++newestLoad;
  const limit = Math.max(PAGE, (state.threads?.length ?? 0) + (more ? PAGE : 0));
  try {
    const threads = [];
    let page;
    do {
      page = await search(threads.length);
      threads.push(...page);
    } while (page.length === PAGE && threads.length < limit);
    if (load === newestLoad) update({ threads, hasMoreThreads: page.length === PAGE });
  } catch (error) {
    // The conversation says when the server is out of reach.
    if (error.status || !state.threads) report(error);
  }
}

async function search(offset) {
  const json = { limit: PAGE, offset, sort_by: "updated_at", sort_order: "desc", select };
  try {
    return await call("POST", "threads/search", { json });
  } catch (error) {
    if (error.status !== 422 || !json.select) throw error;
    select = undefined;
    return search(offset);
  }
}

export async function createThread(firstMessage) {
  const letters = [...firstMessage.trim().replace(/\s+/g, " ")];
  const title = letters.slice(0, TITLE_LENGTH).join("") + (letters.length > TITLE_LENGTH ? "…" : "");
  const thread = await call("POST", "threads", { json: { metadata: { graph_id: "agent", title } } });
  update({ threads: [thread, ...(state.threads ?? [])] });
  return thread.thread_id;
}

export async function renameThread(id, title) {
  await request("PATCH", threadRoute(id), { json: { metadata: { title } } });
  await loadThreads();
}

export async function deleteThread(id) {
  await request("DELETE", threadRoute(id));
  await loadThreads();
}
