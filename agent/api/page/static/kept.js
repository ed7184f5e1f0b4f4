// Work that the server does not have yet. It outlasts a reload, but not the tab or the sign-in.

import { state, update } from "./store.js";

const PREFIX = "deepshelf.kept.";
const values = new Map();

export function kept(name) {
  if (!values.has(name)) values.set(name, JSON.parse(sessionStorage.getItem(PREFIX + name)));
  return values.get(name);
}

export function keep(name, value) {
  if (!state.me) return;
  values.set(name, value);
  update();
  sessionStorage.removeItem(PREFIX + name);
  try {
    if (value) sessionStorage.setItem(PREFIX + name, JSON.stringify(value));
  } catch {
    // Too long for the browser's storage, so it lasts only as long as this page.
  }
}

export function forgetKept() {
  for (const name of Object.keys(sessionStorage))
    if (name.startsWith(PREFIX)) sessionStorage.removeItem(name);
}

/** Has the browser ask before the page is left, while `isAtRisk` says so. Signing out is never held up. */
export function warnOnLeaving(isAtRisk) {
  addEventListener("beforeunload", (event) => state.me && isAtRisk() && event.preventDefault());
}
