// Requests to the server, and the key that goes with them.

import { currentKey } from "./account.js";
import { update } from "./store.js";
import { t, translated } from "./words/index.js";

const ROOT = new URL("../../", import.meta.url);

// The platform's own routes give no `code`.
const CODES = {
  400: "bad_request",
  401: "unauthorized",
  403: "forbidden",
  404: "not_found",
  409: "conflict",
  413: "too_large",
  422: "invalid",
  429: "too_many",
  500: "failed",
  503: "unavailable",
  507: "disk_full",
};

class ApiError extends Error {
  constructor(status, message, code) {
    super(message);
    this.status = status; // 0 if no answer came, so that the request may or may not have been carried out
    this.code = code;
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
  const { detail, message, code = CODES[status], path, paths = [path] } = parsed(body);
  const english = [detail, message].find((text) => typeof text === "string");
  if (status === 401) update({ signIn: true });
  if (!english && [502, 503, 504].includes(status)) return unanswered(); // a proxy, with no server behind it
  const words = english ? translated("errors", code, english) : t.serverFailed(status);
  const unnamed = paths.filter((each) => each && !words.includes(each));
  return new ApiError(status, [words, ...unnamed].join("\n"), code);
}

function parsed(body) {
  try {
    return JSON.parse(body) ?? {};
  } catch {
    return {}; // a proxy's error page
  }
}
