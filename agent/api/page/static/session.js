// Finds out who the user is, asks for a key if the server wants one, and keeps the page up to date.

import { useState } from "preact/hooks";

import { keepKey, leaveIfOutdated, signedInAs } from "./account.js";
import { inAddress, rewriteAddress } from "./address.js";
import { call } from "./api.js";
import { loadAssistants } from "./chat/assistants.js";
import { catchUp, hasMoved, openThread } from "./chat/conversation.js";
import { loadMounts } from "./files/mounts.js";
import { followAddress } from "./files/opening.js";
import { html, Problem, useFocus } from "./parts.js";
import { adoptZone } from "./settings.js";
import { refreshFiles, state, update } from "./store.js";
import { loadThreads } from "./threads/list.js";
import { t } from "./words/index.js";

const TICK_MS = 2000;
const IDLE_MS = 10_000;
const PATIENCE_MS = 20_000;

let checkedAt = Date.now();
let isChecking = false;

export async function start() {
  if (leaveIfOutdated()) return;
  update({ failure: null });
  try {
    const me = await call("GET", "me", { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (!leaveIfOutdated()) await enter(me);
  } catch (error) {
    update({ failure: error.status === 0 ? t.unreachable : error.message });
  }
}

async function enter(me) {
  if (!signedInAs(me.user)) return;
  await Promise.all([loadMounts(), loadAssistants(me.graph)]);
  if (leaveIfOutdated()) return;
  update({ me, signIn: false, isOffline: false });
  if (!state.chat) {
    navigate();
    adoptZone();
    addEventListener("hashchange", navigate);
    document.addEventListener("visibilitychange", () => document.hidden || state.signIn || start());
  }
  refresh();
}

async function navigate() {
  const { threadId, opened } = inAddress();
  if (threadId !== state.chat?.id) openThread(threadId);
  if (!(await followAddress(opened))) rewriteAddress();
}

/** Another tab, the command line or a scheduled run may have been at work. */
function refresh() {
  if (state.signIn || !state.me) return;
  loadThreads();
  refreshFiles();
  catchUp(state.chat);
}

/** The server announces nothing, so it is asked: often while it is away or at work in another thread. */
export function keepChecking() {
  setInterval(async () => {
    const isBusy = state.threads?.some((each) => each.status === "busy" && each.thread_id !== state.chat.id);
    const isDue = state.isOffline || isBusy || Date.now() - checkedAt >= IDLE_MS;
    if (!isDue || isChecking || document.hidden || state.signIn) return;
    isChecking = true;
    await check().catch(() => {}); // an outage has its own notice
    [isChecking, checkedAt] = [false, Date.now()];
  }, TICK_MS);
}

async function check() {
  if (state.isOffline) return start();
  if (!state.me) return;
  await loadThreads({ signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!state.isOffline && !state.chat.isRunning && (await hasMoved(state.chat))) refresh();
}

export function SignIn() {
  const input = useFocus();
  const [problem, setProblem] = useState(null);
  const submit = async (event) => {
    event.preventDefault();
    const { secret, remember } = event.target.elements;
    const key = secret.value.trim().replace(/^bearer\s+/i, "");
    if (!/^[ -~]+$/.test(key)) return setProblem(t.notAKey);
    try {
      const me = await call("GET", "me", { headers: { Authorization: `Bearer ${key}` } });
      keepKey(key, remember.checked);
      await enter(me);
    } catch (error) {
      setProblem(error.status === 401 ? `${t.keyRefused}\n${error.message}` : error.message);
    }
  };
  return html`<main class="cover">
    <form class="sign-in" onSubmit=${submit}>
      <img src="ui/static/logo.svg" alt="" width="44" height="44" />
      <h1>${t.signInTitle}</h1>
      <p>${state.me ? t.signInAgain : t.signInHint}</p>
      <label>
        ${t.keyOrToken}
        <input ref=${input} name="secret" type="password" autocomplete="current-password" required />
      </label>
      <label class="tick"><input name="remember" type="checkbox" />${t.staySignedIn}</label>
      ${problem && html`<${Problem} message=${problem} />`}
      <button class="primary">${t.signIn}</button>
    </form>
  </main>`;
}
