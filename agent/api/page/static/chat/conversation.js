// The open conversation: loading it, and following a run to its end.
//
// The stream is only a preview. When a run ends, the thread's saved state replaces all that it showed.

import { call, ifMissing, request } from "../api.js";
import { keep, kept } from "../kept.js";
import { refreshFiles, state, update, updateSoon } from "../store.js";
import { loadThreads, threadRoute } from "../threads/list.js";
import { t, translated } from "../words/index.js";
import { savedDraft, setDraft } from "./draft.js";
import { applyEvent, events } from "./stream.js";

const RETRY_MS = 1500;

export const pause = () => new Promise((resolve) => setTimeout(resolve, RETRY_MS));

export function openThread(id) {
  state.chat?.leaving.abort();
  const chat = {
    id,
    key: {},
    leaving: new AbortController(),
    messages: [],
    live: null, // the reply being written
    todos: [],
    interrupts: [],
    runs: [], // newest first
    assistantId: null, // chosen for the next run
    runId: null,
    heardAt: null, // when the run last gave a sign of life
    isLoaded: !id,
    isRunning: false,
    isStopping: false,
    isUnfinished: false,
    isReconnecting: false,
    isMissing: false,
    error: null, // why the last run failed
    loadError: null,
  };
  update({ chat, pane: "chat", selected: null });
  catchUp(chat);
}

/** Loads the thread, and joins its run if there is one. */
export async function catchUp(chat) {
  if (!chat.id || chat.isRunning || chat.isLoading) return;
  try {
    chat.isLoading = true;
    const isCurrent = await load(chat).finally(() => (chat.isLoading = false));
    if (isCurrent) await (chat.runId ? follow(chat) : takeBack(chat));
  } catch (error) {
    change(chat, { loadError: error.message, isMissing: isGone(error) });
  }
}

/** Whether a run has begun or ended, or the thread has gone, since it was loaded. */
export async function hasMoved(chat) {
  if (!chat.id || chat.isMissing) return false;
  const runs = await call("GET", `${threadRoute(chat.id)}/runs`, { query: { limit: 1 } }).catch(ifMissing());
  return !runs || runs[0]?.run_id !== chat.runs[0]?.run_id || runs[0]?.status !== chat.runs[0]?.status;
}

/** The message that was sent, for as long as the thread is not known to hold it. */
export const unsaved = (chat) => kept(`unsaved.${chat.id}`);
export const setUnsaved = (chat, message) => keep(`unsaved.${chat.id}`, message);

/** Returns a message that never reached the thread to the box. */
export function takeBack(chat) {
  const message = unsaved(chat);
  if (!message) return;
  setUnsaved(chat, null);
  setDraft(chat.id, [message.content, savedDraft(chat.id)].filter(Boolean).join("\n"));
}

/** What had been shown of a reply when its run ended. The thread does not hold it. */
export const cutReply = (chat) => kept(`cut.${chat.id}`);
export const setCutReply = (chat, reply) => keep(`cut.${chat.id}`, reply);

export async function follow(chat, response) {
  const { signal } = chat.leaving;
  change(chat, { isRunning: true, heardAt: Date.now() });
  for (let attempt = 0; !signal.aborted; attempt++, response = null) {
    if (attempt) await pause();
    try {
      await watch(chat, response ?? (chat.runId && (await join(chat).catch(ifMissing()))));
      await load(chat);
      if (chat.runId) continue;
      if (!signal.aborted) takeBack(chat);
      break;
    } catch (error) {
      if (isGone(error)) chat.isMissing = true;
      if (isGone(error) || error.status === 401) break;
      change(chat, { isReconnecting: true });
    }
  }
  // Left before the stream was read: browsers allow only a few connections to one server.
  response?.body.cancel();
  change(chat, { isRunning: false, isStopping: false, isReconnecting: false, live: null });
  refreshFiles();
  loadThreads();
}

function join(chat) {
  // From the first event: applying one twice does no harm, and the reply so far is shown whole.
  const options = { headers: { "Last-Event-ID": "-1" }, signal: chat.leaving.signal };
  return request("GET", `${threadRoute(chat.id)}/runs/${chat.runId}/stream`, options);
}

async function watch(chat, response) {
  if (!response) return;
  // The events write the reply again from its start. Until they do, what was read stays.
  change(chat, { live: chat.live && { ...chat.live, isStale: true }, isReconnecting: false });
  for await (const { event, data } of events(response, chat.leaving.signal)) {
    chat.heardAt = Date.now();
    if (applyEvent(chat, event, data).ranTools) refreshFiles();
    updateSoon();
  }
}

/** Says false, and changes nothing, if a message was sent meanwhile. */
export async function load(chat) {
  const wasRunning = chat.isRunning;
  // Runs first: if none is active, the state read after them is final.
  const runs = await call("GET", `${threadRoute(chat.id)}/runs`);
  const { values, next, tasks } = await call("GET", `${threadRoute(chat.id)}/state`);
  if (chat.isRunning && !wasRunning) return false;
  const active = runs.findLast((each) => ["pending", "running"].includes(each.status));
  const interrupts = active ? [] : (tasks ?? []).flatMap((task) => task.interrupts ?? []);
  const messages = values?.messages ?? [];
  const isSaved = (message) => messages.some(({ id }) => id === message.id);
  if (unsaved(chat) && isSaved(unsaved(chat))) setUnsaved(chat, null);
  const live = chat.live && !isSaved(chat.live) ? chat.live : null;
  if (live?.text && !active) setCutReply(chat, { text: live.text, after: messages.at(-1)?.id });
  change(chat, {
    runs,
    runId: active?.run_id,
    messages,
    live: active ? live : null,
    todos: values?.todos ?? [],
    interrupts: interrupts.filter(({ value }) => value?.action_requests),
    isUnfinished: next?.length > 0 && !interrupts.length,
    error: runs[0]?.status === "error" ? failureOf(chat.error, runs[0], tasks) : null,
    isLoaded: true,
    loadError: null,
  });
  return true;
}

function failureOf(streamed, run, tasks) {
  // A task's error is Python's `repr` of it. Aegra's stream says only that "execution failed".
  const saved = tasks?.find((task) => task.error)?.error;
  const reasons = [
    streamed,
    run.error_message,
    saved && String(saved).replace(/^\w+\((['"])(.*)\1\)$/s, "$2"),
  ];
  return reasons.find((reason) => reason && !reason.endsWith("execution failed")) ?? t.runFailed;
}

export function explained(failure) {
  const [mark, code] = / \[(model_\w+)\]/.exec(failure) ?? [""];
  return translated("failures", code, failure.replace(mark, ""));
}

const isGone = (error) => [404, 422].includes(error.status);

export function change(chat, patch) {
  Object.assign(chat, patch);
  update();
}
