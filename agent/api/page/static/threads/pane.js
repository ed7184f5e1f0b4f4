// The left pane: threads, and who is signed in.

import { signOut } from "../account.js";
import { addressOf } from "../address.js";
import { html, Icon, IconButton, More } from "../parts.js";
import { ask, confirmLoss, report } from "../prompts.js";
import { state, update } from "../store.js";
import { ago, t } from "../words/index.js";
import { deleteThread, loadThreads, markThread, PAGE, titleOf } from "./list.js";

export function Threads() {
  const { threads, hasMoreThreads, me } = state;
  return html`<nav class="threads" aria-label=${t.threads}>
    <header class="brand"><img src="ui/static/logo.svg" alt="" width="26" height="26" />Deepshelf</header>
    <button class="new" data-home onClick=${startNew}><${Icon} name="plus" />${t.newThread}</button>
    <div class="scroll">
      ${threads?.length === 0 && html`<p class="hint">${t.noThreads}</p>`}
      <ul>
        ${threads?.map((thread) => html`<${Row} key=${thread.thread_id} thread=${thread} />`)}
      </ul>
      ${
        hasMoreThreads &&
        html`<${More} shown=${threads.length} onMore=${() => loadThreads({ more: PAGE })} />`
      }
    </div>
    <footer>
      <div>
        <strong>${me.sign_in ? me.name : t.thisComputer}</strong>
        <small>${me.model}</small>
      </div>
      ${me.sign_in && html`<${IconButton} icon="leave" label=${t.signOut} onClick=${signOut} />`}
    </footer>
  </nav>`;
}

function Row({ thread }) {
  const id = thread.thread_id;
  const title = titleOf(thread);
  const isOpen = id === state.chat.id;
  const status = isOpen && state.chat.isLoaded ? statusOfOpen(state.chat) : statusOf(thread);
  const note = t.threadStatus[status];
  return html`<li class=${isOpen ? "current" : ""}>
    <a href=${addressOf(id)} aria-current=${isOpen} onClick=${() => update({ pane: "chat" })}>
      <span title=${title}>${title}</span>
      <small class=${note ? status : ""}>${note ?? ago(thread.updated_at)}</small>
    </a>
    <div class="actions">
      <${IconButton}
        icon="edit"
        label=${t.renameIt(title)}
        onClick=${() => rename(id, title).catch(report)}
      />
      <${IconButton}
        icon="trash"
        label=${t.deleteIt(title)}
        onClick=${() => remove(id, title).catch(report)}
      />
    </div>
  </li>`;
}

function statusOf({ status, interrupts }) {
  if (status !== "interrupted") return status;
  // A stopped run has this status too. Aegra does not list the interrupts.
  return !interrupts || Object.keys(interrupts).length ? "waiting" : "idle";
}

function statusOfOpen(chat) {
  if (chat.isRunning) return "busy";
  return chat.interrupts.length ? "waiting" : chat.error ? "error" : "idle";
}

function startNew() {
  location.hash = addressOf(null);
  update({ pane: "chat" });
  document.getElementById("message").focus();
}

async function rename(id, title) {
  const answer = await ask({ title: t.renameThread, label: t.name, text: title, choices: { yes: t.save } });
  if (answer?.text) await markThread(id, { title: answer.text });
}

async function remove(id, title) {
  if (!(await confirmLoss(t.deleteIt(title), t.deleteThreadBody, t.delete))) return;
  if (state.chat.id === id) location.hash = addressOf(null);
  await deleteThread(id);
}
