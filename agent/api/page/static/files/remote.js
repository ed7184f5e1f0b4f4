// The user's files on the server. A `place` is {path, threadId}.

import { call, ifMissing, request, transfer } from "../api.js";
import { t } from "../words/index.js";
import { mountOf } from "./mounts.js";

export const nameOf = (path) => path.replace(/\/$/, "").split("/").pop();
export const folderOf = (path) => path.replace(/[^/]+\/?$/, "");

function route(kind, path) {
  // The browser would resolve such a name, and the request would reach another route.
  if (/(^|\/)\.\.?(\/|$)/.test(path)) throw new Error(t.notAName(path));
  return `${kind}/${path.replace(/^\/+/, "").split("/").map(encodeURIComponent).join("/")}`;
}

// Files with a history are the same in every thread.
const scope = ({ path, threadId }) => ({ thread_id: mountOf(path).history ? null : threadId });
const onlyIf = (etag) => (etag ? { "If-Match": etag } : { "If-None-Match": "*" });

export async function list(place) {
  const listing = call("GET", route("files", place.path), { query: scope(place) });
  return (await listing.catch(ifMissing({ entries: [] }))).entries;
}

/** The text that the assistant sees. */
export async function readText(place, revision) {
  const query = { ...scope(place), revision, text: true };
  const response = await request("GET", route("files", place.path), { query });
  // A proxy that compresses makes the tag weak, and If-Match takes only strong ones.
  const etag = response.headers.get("etag")?.replace(/^W\//, "");
  return {
    text: await response.text(),
    etag,
    isExtracted: response.headers.get("deepshelf-text") === "extracted",
  };
}

export async function readBytes(place, format) {
  return (
    await request("GET", route("files", place.path), { query: { ...scope(place), as: format } })
  ).blob();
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

export async function remove(place) {
  await request("DELETE", route("files", place.path), { query: scope(place) });
}

/** Gives the threads that still quote the file. */
export async function forget({ path }) {
  const response = await request("DELETE", route("files", path), { query: { forget: true, quoting: true } });
  return response.status === 204 ? [] : (await response.json()).threads;
}

export async function move(place, destination) {
  const query = { thread_id: scope(place).thread_id ?? scope({ ...place, path: destination }).thread_id };
  const [source, target] = [place.path, destination].map((path) => path.replace(/\/$/, ""));
  await request("POST", "move", { query, json: { source, destination: target } });
}

export const history = async (path) => call("GET", route("revisions", path));
export const restore = async (path, id) => call("POST", route("revisions", path), { json: { restore: id } });
export const search = async (query) => call("GET", "search", { query });
export const changes = async (threadId) =>
  (await call("GET", "changes", { query: { thread_id: threadId, limit: 200 } })).changes;
export const undo = async (id) => call("POST", `changes/${encodeURIComponent(id)}/undo`);
