// Starts the page and lays out its three panes.

import { render } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

import { Chat } from "./chat/pane.js";
import { useDrop } from "./files/dropping.js";
import { Files } from "./files/pane.js";
import { Uploads } from "./files/uploads.js";
import { html, Icon, Loading, Problem } from "./parts.js";
import { Question, Toast } from "./prompts.js";
import { SignIn, start } from "./session.js";
import { onChange, state, update } from "./store.js";
import { Threads } from "./threads/pane.js";
import { language, t } from "./words/index.js";

const PANES = { threads: "list", chat: "conversation", files: "folder" };

function App() {
  const [, setVersion] = useState(0);
  useLayoutEffect(() => onChange(() => setVersion((version) => version + 1)), []);
  const { me, signIn, failure, question, toast } = state;
  // The panes stay behind the sign-in form, so that an expired token costs no unsaved work.
  return html`
    ${me && html`<${Panes} />`} ${signIn && html`<${SignIn} />`}
    ${
      !me &&
      !signIn &&
      html`<main class="cover">
        ${failure ? html`<${Problem} message=${failure} onRetry=${start} />` : html`<${Loading} />`}
      </main>`
    }
    ${question && html`<${Question} key=${question.resolve} question=${question} />`}
    <${Toast} toast=${toast} />
  `;
}

function Panes() {
  const dropFolder = useDrop();
  return html`<div
    class="panes ${state.opened ? "reading" : ""}"
    data-pane=${state.pane}
    inert=${state.signIn}
  >
    <button class="skip" onClick=${() => document.getElementById("message").focus()}>${t.skip}</button>
    <${Threads} />
    <${Chat} key=${state.chat.key} chat=${state.chat} />
    <${Files} />
    <${Uploads} />
    <nav class="switch" aria-label=${t.panes}>
      ${Object.entries(PANES).map(
        ([pane, icon]) =>
          html`<button aria-current=${pane === state.pane} onClick=${() => update({ pane })}>
            <${Icon} name=${icon} />${t[pane]}
          </button>`,
      )}
    </nav>
    ${
      dropFolder &&
      html`<div class="drop">
        <p><${Icon} name="upload" />${t.dropHere(dropFolder)}</p>
      </div>`
    }
  </div>`;
}

document.documentElement.lang = language;
render(html`<${App} />`, document.getElementById("app"));
start();
