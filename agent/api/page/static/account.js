// Who is signed in. The browser's storage says so for all its tabs; a page of anyone else empties itself.

import { forgetKept } from "./kept.js";
import { update } from "./store.js";

const KEY = "deepshelf.key";
const USER = "deepshelf.user";

let shownUser = sessionStorage.getItem(USER);

const isOutdated = () => shownUser !== null && shownUser !== localStorage.getItem(USER);

export const currentKey = () =>
  isOutdated() ? null : (sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY));

export function keepKey(key, remember) {
  (remember ? localStorage : sessionStorage).setItem(KEY, key);
  (remember ? sessionStorage : localStorage).removeItem(KEY);
}

/** Says whether this page may go on, which it may not if it holds another user's work. */
export function signedInAs(user) {
  for (const storage of [localStorage, sessionStorage]) storage.setItem(USER, user);
  shownUser ??= user;
  if (isOutdated()) forgetKept();
  return !leaveIfOutdated();
}

export function signOut() {
  localStorage.removeItem(KEY);
  localStorage.removeItem(USER);
  leaveIfOutdated();
}

export function leaveIfOutdated() {
  if (!isOutdated()) return false;
  // A page that Back restores shares its tab's storage with whoever signed in since.
  if (sessionStorage.getItem(USER) !== localStorage.getItem(USER)) sessionStorage.clear();
  update({ me: null, signIn: false });
  location.replace(location.pathname);
  return true;
}

addEventListener("storage", leaveIfOutdated);
addEventListener("pageshow", ({ persisted }) => persisted && leaveIfOutdated());
