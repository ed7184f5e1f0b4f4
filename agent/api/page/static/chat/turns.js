// Facts drawn from a thread's messages.

const CHANGING_TOOLS = ["write_file", "edit_file", "delete", "restore_file"];

export function textOf({ content }) {
  if (!Array.isArray(content)) return String(content ?? "");
  return content
    .map((part) => (typeof part === "string" ? part : part.type === "text" ? part.text : ""))
    .join("");
}

/** Each turn is the user's message, the assistant's replies, and the results of its calls by call id. */
export function turnsOf(messages) {
  const turns = [];
  for (const message of messages) {
    const asked = message.type === "human" ? message : null;
    if (asked || !turns.length) turns.push({ asked, replies: [], results: new Map() });
    if (message.type === "ai") turns.at(-1).replies.push(message);
    if (message.type === "tool") turns.at(-1).results.set(message.tool_call_id, message);
  }
  return turns;
}

export const hasFailed = (result) => result.status === "error" || textOf(result).startsWith("Error");

export function usageOf({ replies }) {
  const sum = (pick) => replies.reduce((total, reply) => total + (pick(reply.usage_metadata ?? {}) ?? 0), 0);
  return {
    input: sum((usage) => usage.input_tokens),
    cached: sum((usage) => usage.input_token_details?.cache_read),
    output: sum((usage) => usage.output_tokens),
  };
}

/** Gives a test of whether the last turn changed a listed file, or something in a listed folder. */
export function changedByLastTurn({ messages, runs }) {
  const turn = turnsOf(
    messages.slice(
      Math.max(
        0,
        messages.findLastIndex(({ type }) => type === "human"),
      ),
    ),
  )[0];
  const paths = (turn?.replies ?? [])
    .flatMap((reply) => reply.tool_calls ?? [])
    .filter(({ id, name }) => CHANGING_TOOLS.includes(name) && turn.results.has(id))
    .filter(({ id }) => !hasFailed(turn.results.get(id)))
    .map(({ args }) => `/${args.file_path}`.replace(/\/+/g, "/").normalize());
  // What a subagent or an unsent mail wrote is in no call's arguments, so it is known by its time.
  const first = runs.findIndex((run) => (run.kwargs?.input ?? run.input)?.messages?.some?.(isAsked(turn)));
  const isDuringTurn = (time) =>
    runs
      .slice(0, first + 1)
      .some((run) => Date.parse(run.created_at) <= time && time <= Date.parse(run.updated_at));
  return ({ path, is_dir, modified_at }) =>
    paths.some((each) => (is_dir ? each.startsWith(path) : each === path)) ||
    (path.startsWith("/workspace/") && isDuringTurn(Date.parse(modified_at)));
}

const isAsked = (turn) => (message) => Boolean(message.id) && message.id === turn?.asked?.id;
