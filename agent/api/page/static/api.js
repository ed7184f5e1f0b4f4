// Requests to the server, and the key that goes with them.

import { currentKey } from "./account.js";
import { update } from "./store.js";
import { t } from "./words/index.js";

const ROOT = new URL("../../", import.meta.url);

class ApiError extends Error {
  constructor(status, message, answer = {}) {
    super(message);
    this.status = status; // 0 if no answer came, so that the request may or may not have been carried out
    this.detail = answer.detail ?? message;
  }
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
    throw error.name === "AbortError" ? error : unanswered();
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
    xhr.onerror = () => reject(unanswered());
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
  const key = currentKey();
  return key ? { Authorization: `Bearer ${key}` } : {};
}

function unanswered() {
  update({ isOffline: true });
  return new ApiError(0, t.unanswered);
}

function refusal(status, body) {
  const detail = detailOf(body);
  if (status === 401) update({ signIn: true });
  if (!detail && [502, 503, 504].includes(status)) return unanswered(); // a proxy, with no server behind it
  return new ApiError(status, detail ?? t.serverFailed(status));
}

function detailOf(body) {
  try {
    const { detail, message } = JSON.parse(body);
    return [detail, message].find((text) => typeof text === "string");
  } catch {
    return undefined; // a proxy's error page
  }
}
