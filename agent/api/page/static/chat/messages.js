// One turn: what was asked, the steps taken, the reply and its cost.

import { Change } from "../files/changes.js";
import { Fold, html, IconButton } from "../parts.js";
import { report, tell } from "../prompts.js";
import { state } from "../store.js";
import { Markdown } from "../text/markdown.js";
import { count, t } from "../words/index.js";
import { Step } from "./step.js";
import { textOf, usageOf } from "./turns.js";

/** `current` is the conversation if this is its last turn. */
export function Turn({ turn, current, changes = [] }) {
  const waiting = current?.isRunning ? "spinner" : current?.interrupts.length ? "half" : null;
  const replies = turn.replies.map((reply) => ({
    id: reply.id,
    text: textOf(reply),
    thinking: reply.additional_kwargs?.reasoning_content,
    calls: reply.tool_calls ?? [],
    isCut: reply.isCut,
  }));
  if (current?.live) replies.push({ ...current.live, calls: current.live.tools.map((name) => ({ name })) });
  return html`<article class="turn">
    ${turn.asked && html`<p class="asked" dir="auto">${textOf(turn.asked)}</p>`}
    ${replies.map((reply) => html`<${Reply} key=${reply.id} ...${reply} results=${turn.results} waiting=${waiting} />`)}
    ${!waiting && changes.map((change) => html`<${Change} key=${change.id} change=${change} title=${t.turnChanged} />`)}
    ${!waiting && replies.length > 0 && html`<${Footer} usage=${usageOf(turn)} text=${replies.at(-1).text} />`}
  </article>`;
}

function Reply({ text, thinking, calls, isCut, results, waiting }) {
  // The console echoes a tool's output, whose spacing and underscores are not Markdown.
  const body =
    state.me.model === "console"
      ? html`<pre class="plain">${text}</pre>`
      : html`<${Markdown} text=${text} />`;
  const thought = () => html`<p class="thought">${thinking}</p>`;
  return html`
    ${thinking && html`<${Fold} kind="step thinking" summary=${t.thinking} content=${thought} />`}
    ${text.trim() && html`<div class="reply">${body}</div>`}
    ${isCut && html`<p class="hint">${t.cutReply}</p>`}
    ${calls.map((made) => html`<${Step} call=${made} result=${results.get(made.id)} waiting=${waiting} />`)}
  `;
}

function Footer({ usage: { input, cached, output }, text }) {
  const copy = () => navigator.clipboard.writeText(text).then(() => tell(t.copied), report);
  const share = Math.round((100 * cached) / input);
  return html`<footer>
    ${text && navigator.clipboard && html`<${IconButton} icon="copy" label=${t.copy} onClick=${copy} />`}
    ${input > 0 && html`<small class="usage">${t.usage(count(input), count(output), count(cached), share)}</small>`}
  </footer>`;
}
