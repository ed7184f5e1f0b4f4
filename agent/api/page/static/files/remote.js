// The user's files on the server. A `place` is {path, threadId}.

import { call, ifMissing, request, transfer } from "../api.js";

const SHARED_BY_THREADS = /^\/(memories|uploads|skills)(\/|$)/;

export const nameOf = (path) => path.replace(/\/$/, "").split("/").pop();
export const isMemory = (path) => path.startsWith("/memories/");
export const isUpload = (path) => path.startsWith("/uploads/");
export const isInThread = (path) => !SHARED_BY_THREADS.test(path);
export const isReadOnly = (path) => /^\/(skills|conversation_history|large_tool_results)\//.test(path);

function route(kind, path) {
  // The browser would resolve such a name, and the request would reach another route.
  if (/(^|\/)\.\.?(\/|$)/.test(path)) throw new Error(`${path}: "." and ".." are not names.`);
  return `${kind}/${path.replace(/^\/+/, "").split("/").map(encodeURIComponent).join("/")}`;
}

const scope = ({ path, threadId }) => ({ thread_id: isInThread(path) ? threadId : null });
const onlyIf = (etag) => (etag ? { "If-Match": etag } : { "If-None-Match": "*" });

export async function list(place) {
  const listing = call("GET", route("files", place.path), { query: scope(place) });
  const { entries } = await listing.catch(ifMissing({ entries: [] }));
  const { compare } = new Intl.Collator(navigator.languages, { numeric: true });
  return entries.sort((a, b) => b.is_dir - a.is_dir || compare(a.path, b.path));
}

/** The text that the assistant sees. */
export async function readText(place, revision) {
  const query = { ...scope(place), revision, text: true };
  const response = await request("GET", route("files", place.path), { query });
  // A proxy that compresses makes the tag weak, and If-Match takes only strong ones.
  return { text: await response.text(), etag: response.headers.get("etag")?.replace(/^W\//, "") };
}

export async function readBytes(place) {
  return (await request("GET", route("files", place.path), { query: scope(place) })).blob();
}

/** Fails with 412 unless the file is still at `etag`, or with no `etag` does not exist. */
export async function write(place, body, etag) {
  return call("PUT", route("files", place.path), { query: scope(place), body, headers: onlyIf(etag) });
}

export async function sendFile(place, body, { replace, ...options }) {
  const headers = replace ? {} : onlyIf(null);
  return transfer(route("files", place.path), { query: scope(place), body, headers, ...options });
}

/** Calls `save` with "name (2).ext", "name (3).ext" and so on, until one is free. */
export async function underFreeName(place, save) {
  for (let number = 2; ; number++) {
    try {
      return await save({ ...place, path: place.path.replace(/(\.[^./]+)?$/, ` (${number})$1`) });
    } catch (error) {
      if (error.status !== 412) throw error;
    }
  }
}

export async function remove(place, { forget } = {}) {
  await request("DELETE", route("files", place.path), { query: { ...scope(place), forget } });
}

export const history = async (path) => call("GET", route("revisions", path));
export const restore = async (path, id) => call("POST", route("revisions", path), { json: { restore: id } });
export const search = async (q) => (await call("GET", "search", { query: { q, limit: 20 } })).hits;
