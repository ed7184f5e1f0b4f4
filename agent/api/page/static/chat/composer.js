// The box in which a message is written.

import { useEffect, useLayoutEffect, useRef } from "preact/hooks";

import { uploadPicked } from "../files/uploads.js";
import { html, IconButton, isComposing, onSingleClick, pickFiles } from "../parts.js";
import { state } from "../store.js";
import { t } from "../words/index.js";
import { savedDraft, setDraft } from "./draft.js";
import { send, stop } from "./runs.js";

// A phone's keyboard has no Shift+Enter, and covers half the page when the box takes the focus.
export const isTouch = matchMedia("(pointer: coarse)").matches;

export function Composer({ chat }) {
  const box = useRef();
  const draft = savedDraft(chat.id);
  const isPaused = chat.interrupts.length > 0;
  const isReady = chat.isLoaded && !chat.isRunning && !chat.isMissing && !isPaused;
  useEffect(() => void (isTouch || state.opened || box.current.focus()), []);
  useLayoutEffect(() => {
    box.current.style.height = "auto";
    if (draft) box.current.style.height = `${box.current.scrollHeight}px`;
  }, [draft, state.pane]);
  const submit = (event) => {
    event.preventDefault();
    if (isReady && !chat.isRunning && draft.trim()) send(chat, draft.trim());
  };
  const onKeyDown = (event) => {
    if (event.key === "Enter" && !event.shiftKey && !isTouch && !isComposing(event)) submit(event);
  };
  return html`<form class="composer" onSubmit=${submit}>
    <${IconButton}
      icon="attach"
      label=${t.attach}
      onClick=${() => pickFiles((files) => attach(chat, files))}
    />
    <textarea
      id="message"
      ref=${box}
      data-home=${!isTouch || null}
      rows="1"
      aria-label=${t.message}
      placeholder=${isPaused ? t.decideFirst : t.messageHint}
      value=${draft}
      onInput=${(event) => setDraft(chat.id, event.target.value)}
      onKeyDown=${onKeyDown}
    />
    ${
      chat.isRunning
        ? html`<${IconButton}
            key="stop"
            icon="stop"
            kind="primary"
            label=${t.stop}
            disabled=${chat.isStopping}
            onClick=${onSingleClick(() => stop(chat))}
          />`
        : html`<${IconButton}
            key="send"
            icon="send"
            kind="primary"
            label=${t.send}
            type="submit"
            onClick=${onSingleClick(submit)}
            disabled=${!isReady || !draft.trim()}
          />`
    }
  </form>`;
}

/** Uploads the files and names them in the message, which is how the assistant learns of them. */
async function attach(chat, files) {
  const paths = await uploadPicked(files);
  if (paths.length)
    setDraft(chat.id, `${[savedDraft(chat.id).trimEnd(), ...paths].filter(Boolean).join("\n")}\n`);
}
