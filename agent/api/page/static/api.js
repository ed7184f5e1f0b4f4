// Requests to the server, and the key that goes with them.

import { update } from "./store.js";
import { t } from "./words/index.js";

const ROOT = new URL("../../", import.meta.url);
const KEY = "deepshelf.key";

let key = sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status; // 0 if the server was not reached
  }
}

export function keepKey(value, remember) {
  key = value;
  (remember ? localStorage : sessionStorage).setItem(KEY, value);
  (remember ? sessionStorage : localStorage).removeItem(KEY);
}

export function signOut() {
  sessionStorage.clear();
  localStorage.removeItem(KEY);
  location.replace(location.pathname);
}

export async function request(method, route, { query, json, body, headers, signal } = {}) {
  const options = {
    method,
    signal,
    cache: "no-store",
    body: json ? JSON.stringify(json) : body,
    headers: { ...credentials(), ...(json && { "Content-Type": "application/json" }), ...headers },
  };
  const response = await fetch(address(route, query), options).catch((error) => {
    throw signal?.aborted ? error : new ApiError(0, t.unreachable);
  });
  if (!response.ok) throw refusal(response.status, await response.text());
  return response;
}

export async function call(method, route, options) {
  return (await request(method, route, options)).json();
}

/** A PUT that reports its progress, which `fetch` cannot. */
export function transfer(route, { query, body, headers, signal, onProgress }) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const xhr = new XMLHttpRequest();
    xhr.open("PUT", address(route, query));
    for (const header of Object.entries({ ...credentials(), ...headers })) xhr.setRequestHeader(...header);
    xhr.responseType = "json";
    xhr.upload.onprogress = (event) => onProgress(event.loaded / (event.total || 1));
    xhr.onload = () =>
      xhr.status < 300 && xhr.response
        ? resolve(xhr.response)
        : reject(refusal(xhr.status, JSON.stringify(xhr.response)));
    xhr.onerror = () => reject(new ApiError(0, t.unreachable));
    xhr.onabort = () => reject(signal.reason);
    signal.addEventListener("abort", () => xhr.abort());
    xhr.send(body);
  });
}

/** For `.catch`: gives `value` in place of a 404. */
export const ifMissing = (value) => (error) => {
  if (error.status !== 404) throw error;
  return value;
};

function address(route, query = {}) {
  const url = new URL(route, ROOT);
  for (const [name, value] of Object.entries(query)) if (value != null) url.searchParams.set(name, value);
  return url;
}

function credentials() {
  return key ? { Authorization: `Bearer ${key}` } : {};
}

function refusal(status, body) {
  if (status === 401) update({ signIn: true });
  return new ApiError(status, detailOf(body) ?? t.serverFailed(status));
}

function detailOf(body) {
  try {
    const { detail, message } = JSON.parse(body);
    return [detail, message].find((text) => typeof text === "string");
  } catch {
    return undefined; // a proxy's error page
  }
}
