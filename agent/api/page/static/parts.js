// Small pieces that every view is made of.

import htm from "htm";
import { h } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import { ICONS } from "./icons.js";
import { t } from "./words/index.js";

export const html = htm.bind(h);

export function Icon({ name }) {
  return html`<svg class="icon ${name}" viewBox="0 0 24 24" aria-hidden="true">
    <path d=${ICONS[name]} />
  </svg>`;
}

export function IconButton({ icon, label, kind = "", ...rest }) {
  return html`<button type="button" class="bare ${kind}" title=${label} aria-label=${label} ...${rest}>
    <${Icon} name=${icon} />
  </button>`;
}

export function Problem({ message, onRetry }) {
  return html`<div class="notice bad" role="alert">
    <${Icon} name="warning" />
    <p>${message}</p>
    ${onRetry && html`<button onClick=${onRetry}>${t.tryAgain}</button>`}
  </div>`;
}

export function Loading() {
  return html`<p class="loading" role="status">${t.loading}</p>`;
}

/** A disclosure whose content is made only while it is open. */
export function Fold({ summary, kind = "", startOpen = false, content }) {
  const [open, setOpen] = useState(startOpen);
  return html`<details class="fold ${kind}" open=${open} onToggle=${(event) => setOpen(event.target.open)}>
    <summary><${Icon} name="chevron" />${summary}</summary>
    ${open && content()}
  </details>`;
}

/** The first items of a long list, and a button for more. */
export function useFirst(items, step) {
  const [count, setCount] = useState(step);
  const rest = items.length - count;
  const more = html`<button class="link more" onClick=${() => setCount(count + step)}>${t.showMore}</button>`;
  return [items.slice(0, count), rest > 0 && more];
}

/** Runs `load` when `inputs` change. The old value stays until the new one comes, so nothing flickers. */
export function useLoaded(load, inputs) {
  const [result, setResult] = useState({});
  const [attempt, setAttempt] = useState(0);
  useEffect(() => {
    let isCurrent = true;
    load().then(
      (value) => isCurrent && setResult({ value }),
      (error) =>
        isCurrent && setResult(({ value }) => ({ error, value: error.status === 0 ? value : undefined })),
    );
    return () => (isCurrent = false);
  }, [...inputs, attempt]);
  const { value, error } = result;
  const standIn = error
    ? html`<${Problem} message=${error.message} onRetry=${() => setAttempt(attempt + 1)} />`
    : value === undefined && html`<${Loading} />`;
  return { value, error, standIn };
}

/** A ref for the element that takes the focus when it appears. */
export function useFocus() {
  const element = useRef();
  useEffect(() => element.current?.focus(), []);
  return element;
}

/** Safari ends a composition before the Enter that confirms it, which then has the key code 229. */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

export function pickFiles(onPicked) {
  const input = Object.assign(document.createElement("input"), { type: "file", multiple: true });
  input.onchange = () => onPicked([...input.files]);
  input.click();
}
