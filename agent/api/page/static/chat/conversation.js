// The open conversation: loading it, starting a run, and following one to its end.
//
// The stream is only a preview. When a run ends, the thread's saved state replaces all that it showed.

import { call, ifMissing, request } from "../api.js";
import { report } from "../prompts.js";
import { refreshFiles, state, update, updateSoon } from "../store.js";
import { createThread, loadThreads, threadLink, threadRoute } from "../threads/list.js";
import { t } from "../words/index.js";
import { savedDraft, setDraft } from "./draft.js";
import { applyEvent, events } from "./stream.js";

const RUN = {
  assistant_id: "agent",
  // Not "values", which would send every file of the thread again at each step.
  stream_mode: ["messages-tuple", "updates"],
  stream_resumable: true,
  on_disconnect: "continue",
  multitask_strategy: "reject",
};
const RETRY_MS = 1500;

export function openThread(id) {
  state.chat?.leaving.abort();
  const chat = {
    id,
    key: newId(),
    leaving: new AbortController(),
    messages: [],
    live: null, // the reply being written
    todos: [],
    interrupts: [],
    runs: [], // newest first
    runId: null,
    isLoaded: !id,
    isRunning: false,
    isStopping: false,
    isUnfinished: false,
    isOffline: false,
    isMissing: false,
    error: null, // why the last run failed
    loadError: null,
  };
  update({ chat, draft: savedDraft(id), pane: "chat" });
  catchUp(chat);
}

/** Loads the thread, and joins its run if there is one. */
export async function catchUp(chat) {
  if (!chat.id || chat.isRunning || chat.isLoading) return;
  try {
    chat.isLoading = true;
    await load(chat).finally(() => (chat.isLoading = false));
    if (chat.runId) await follow(chat);
  } catch (error) {
    if (!chat.leaving.signal.aborted) change(chat, { loadError: error.message, isMissing: isGone(error) });
  }
}

export async function send(chat, text) {
  const message = { type: "human", id: newId(), content: text };
  const before = chat.messages;
  change(chat, { messages: [...before, message] });
  setDraft(chat.id, "");
  if (await run(chat, { input: { messages: [message] } }, text)) return;
  change(chat, { messages: before });
  setDraft(chat.id, [text, savedDraft(chat.id)].filter(Boolean).join("\n"));
  catchUp(chat);
}

/** Has the assistant go on from the last saved step. */
export const carryOn = (chat) => run(chat, { input: { messages: [] } });

/** `decisions` has one entry for each request of each interrupt, in order. */
export function decide(chat, decisions) {
  const rest = [...decisions];
  const answers = chat.interrupts.map(({ id, value }) => [
    id,
    { decisions: rest.splice(0, value.action_requests.length) },
  ]);
  return run(chat, { command: { resume: Object.fromEntries(answers) } });
}

export async function stop(chat) {
  change(chat, { isStopping: true });
  if (!chat.runId) return; // `run` comes back here once the run has an id
  try {
    const route = `${threadRoute(chat.id)}/runs/${chat.runId}/cancel`;
    await request("POST", route, { query: { action: "interrupt" } }).catch(ifMissing());
  } catch (error) {
    change(chat, { isStopping: false });
    report(error);
  }
}

/** Says whether the server took the run. */
async function run(chat, json, title) {
  change(chat, { isRunning: true, error: null });
  let response;
  try {
    if (!chat.id) adopt(chat, await createThread(title));
    // New input alone would discard what the finished calls of a stopped run wrote.
    if (chat.isUnfinished && json.input) {
      await request("POST", `${threadRoute(chat.id)}/state`, { json: { values: null, as_node: "__end__" } });
    }
    response = await request("POST", `${threadRoute(chat.id)}/runs/stream`, { json: { ...RUN, ...json } });
  } catch (error) {
    change(chat, { isRunning: false, isStopping: false });
    report(error.status === 409 ? new Error(t.threadBusy) : error);
    return false;
  }
  change(chat, { runId: response.headers.get("content-location")?.split("/").pop(), interrupts: [] });
  if (chat.isStopping) stop(chat);
  loadThreads();
  follow(chat, response);
  return true;
}

function adopt(chat, id) {
  const typedSince = savedDraft(null);
  setDraft(null, "");
  chat.id = id;
  setDraft(id, typedSince);
  if (state.chat === chat) history.replaceState(null, "", threadLink(id));
}

async function follow(chat, response) {
  const { signal } = chat.leaving;
  change(chat, { isRunning: true });
  for (let attempt = 0; !signal.aborted; attempt++, response = null) {
    if (attempt) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    try {
      await watch(chat, response ?? (chat.runId && (await join(chat).catch(ifMissing()))));
      await load(chat);
      if (!chat.runId) break;
    } catch (error) {
      if (isGone(error)) chat.isMissing = true;
      if (isGone(error) || error.status === 401) break;
      change(chat, { isOffline: true });
    }
  }
  // Left before the stream was read: browsers allow only a few connections to one server.
  response?.body.cancel();
  change(chat, { isRunning: false, isStopping: false, isOffline: false, live: null });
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
  change(chat, { live: null, isOffline: false });
  for await (const { event, data } of events(response, chat.leaving.signal)) {
    if (applyEvent(chat, event, data).ranTools) refreshFiles();
    updateSoon();
  }
}

async function load(chat) {
  const options = { signal: chat.leaving.signal };
  const wasRunning = chat.isRunning;
  // Runs first: if none is active, the state read after them is final.
  const runs = await call("GET", `${threadRoute(chat.id)}/runs`, options);
  const { values, next, tasks } = await call("GET", `${threadRoute(chat.id)}/state`, options);
  if (chat.isRunning && !wasRunning) return; // a message was sent meanwhile
  const active = runs.findLast((each) => ["pending", "running"].includes(each.status));
  const interrupts = active ? [] : (tasks ?? []).flatMap((task) => task.interrupts ?? []);
  const messages = values?.messages ?? [];
  const failure = runs[0]?.status === "error" ? failureOf(chat.error, runs[0], tasks) : null;
  // A run stopped before its first step has not saved its message.
  const unsaved = chat.messages.at(-1);
  const isLost = unsaved?.type === "human" && !messages.some(({ id }) => id === unsaved.id);
  if (isLost && !active && !savedDraft(chat.id)) setDraft(chat.id, unsaved.content);
  change(chat, {
    runs,
    runId: active?.run_id,
    messages: isLost && active ? [...messages, unsaved] : messages,
    live: null,
    todos: values?.todos ?? [],
    interrupts: interrupts.filter(({ value }) => value?.action_requests),
    isUnfinished: next?.length > 0 && !interrupts.length,
    error: failure,
    isLoaded: true,
    loadError: null,
  });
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

const isGone = (error) => [404, 422].includes(error.status);

// Not `crypto.randomUUID`, which a page served over plain HTTP to another machine lacks.
const newId = () => [...crypto.getRandomValues(new Uint32Array(4))].map((n) => n.toString(36)).join("-");

function change(chat, patch) {
  Object.assign(chat, patch);
  update();
}
