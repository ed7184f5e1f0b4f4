// Questions that need an answer, and short notices that do not.

import { useLayoutEffect, useRef } from "preact/hooks";

import { html, Icon, IconButton } from "./parts.js";
import { state, update } from "./store.js";
import { t } from "./words/index.js";

const TOAST_MS = 5000;

let queue = Promise.resolve();

/** Gives `{choice, text}`, or null if dismissed. `choices` maps names to labels, the main one last. */
export function ask(question) {
  const show = () => new Promise((resolve) => update({ question: { ...question, resolve } }));
  return (queue = queue.then(show));
}

export async function confirmLoss(title, body, label) {
  return Boolean(await ask({ title, body, choices: { yes: label }, isDangerous: true }));
}

export function tell(message) {
  const toast = { message };
  update({ toast });
  setTimeout(() => state.toast === toast && update({ toast: null }), TOAST_MS);
}

/** An error stays until it is dismissed. */
export function report(error) {
  if (error.status !== 401) update({ toast: { message: error.message, isError: true } });
}

export function Question({ question }) {
  const dialog = useRef();
  const input = useRef();
  const { title, body, label, text = "", choices, isDangerous } = question;
  useLayoutEffect(() => {
    dialog.current.showModal();
    input.current?.focus();
    input.current?.setSelectionRange(question.append ? text.length : 0, text.length);
  }, []);
  const answer = (choice) => {
    dialog.current.close();
    update({ question: null });
    question.resolve(choice ? { choice, text: input.current?.value.trim() } : null);
  };
  const submit = (event) => {
    event.preventDefault();
    answer(event.submitter.value);
  };
  const main = isDangerous ? "danger" : "primary";
  return html`<dialog ref=${dialog} aria-labelledby="question" onCancel=${() => answer(null)}>
    <form onSubmit=${submit}>
      <h2 id="question">${title}</h2>
      ${body && html`<p>${body}</p>`}
      ${label && html`<label>${label}<input ref=${input} defaultValue=${text} required /></label>`}
      <div class="buttons">
        <button type="button" onClick=${() => answer(null)}>${t.cancel}</button>
        ${Object.entries(choices).map(
          ([name, words], i, all) =>
            html`<button value=${name} class=${i === all.length - 1 ? main : ""}>${words}</button>`,
        )}
      </div>
    </form>
  </dialog>`;
}

export function Toast({ toast }) {
  return html`<div class="toasts" aria-live="polite">
    ${
      toast &&
      html`<div class="toast" role=${toast.isError ? "alert" : "status"}>
        <${Icon} name=${toast.isError ? "warning" : "check"} />
        <p>${toast.message}</p>
        <${IconButton} icon="close" label=${t.dismiss} onClick=${() => update({ toast: null })} />
      </div>`
    }
  </div>`;
}
