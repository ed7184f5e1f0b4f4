// Finds out who the user is, and asks for a key if the server wants one.

import { useState } from "preact/hooks";

import { call, keepKey } from "./api.js";
import { catchUp, openThread } from "./chat/conversation.js";
import { html, Problem, useFocus } from "./parts.js";
import { refreshFiles, state, update } from "./store.js";
import { loadThreads, threadInAddress } from "./threads/list.js";
import { t } from "./words/index.js";

export async function start() {
  update({ failure: null });
  try {
    enter(await call("GET", "me"));
  } catch (error) {
    update({ failure: error.message });
  }
}

function enter(me) {
  if (state.me && state.me.user !== me.user) return location.replace(location.pathname);
  if (!state.chat) {
    openThread(threadInAddress());
    addEventListener("hashchange", () => openThread(threadInAddress()));
    document.addEventListener("visibilitychange", () => document.hidden || refresh());
    addEventListener("online", refresh);
  }
  update({ me, signIn: false });
  refresh();
}

/** Another tab, the command line or a scheduled run may have been at work. */
function refresh() {
  if (state.signIn) return;
  loadThreads();
  refreshFiles();
  catchUp(state.chat);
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
      enter(me);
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
