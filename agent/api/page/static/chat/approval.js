// Cards for the actions that wait for the user's decision. What is typed on one outlasts leaving it.

import { mountOf, wordsFor } from "../files/mounts.js";
import { keep, kept } from "../kept.js";
import { html, Icon, onSingleClick, Problem, useFocus } from "../parts.js";
import { state } from "../store.js";
import { Patch } from "../text/diff.js";
import { language, t } from "../words/index.js";
import { Arguments, argumentsOf, fieldsOf, isMail, problemIn, toolName } from "./arguments.js";
import { decide } from "./runs.js";

const REFUSED_EDIT = /^That edit cannot be used, so decide again\. (.*?)\n\n/s;
const SHARED_QUESTION = /^.* shared files?.*\?\n\n/;
const SCHEDULE = /^Run this task unattended, (?:once, )?on (.+?)(; and so on)?, (\S+)\?\n/;
const PATCH = /^(?:--- .*\n\+\+\+ .*\n)?@@ -\d/m;
const IN_PATCH = ["content", "old_string", "new_string"];

export function Approvals({ chat }) {
  const slot = `approval.${chat.id}`;
  const { id } = chat.interrupts[0];
  const work = kept(slot)?.id === id ? kept(slot) : { id, decisions: [], cards: {} };
  const save = (patch) => keep(slot, { ...work, ...patch });
  const requests = chat.interrupts.flatMap(({ value }) =>
    value.action_requests.map((action) => ({
      ...action,
      allowed: value.review_configs?.find((config) => config.action_name === action.name)?.allowed_decisions,
    })),
  );
  const index = Math.min(work.decisions.length, requests.length - 1);
  const onDecide = (decision) => {
    const decisions = [...work.decisions.slice(0, index), decision];
    if (decisions.length < requests.length) save({ decisions });
    else if (!chat.isRunning) decide(chat, decisions);
  };
  const position = html`
    ${index > 0 && html`<button type="button" class="link" onClick=${() => save({ decisions: work.decisions.slice(0, index - 1) })}>${t.previous}</button>`}
    <small>${index + 1} / ${requests.length}</small>
  `;
  return html`<${Card}
    key=${index}
    request=${requests[index]}
    typed=${work.cards[index] ?? {}}
    onType=${(patch) => save({ cards: { ...work.cards, [index]: { ...work.cards[index], ...patch } } })}
    isBusy=${chat.isRunning}
    onDecide=${onDecide}
    position=${requests.length > 1 && position}
  />`;
}

function Card({ request, typed, onType, position, isBusy, onDecide }) {
  const { name, allowed = ["approve", "edit", "reject"] } = request;
  const { mode = "view", fields = fieldsOf(request), reason = "" } = typed;
  const { problem } = described(request);
  const approve = !isMail(request) ? t.approve : state.me.mail ? t.approveAndSend : t.approveAndSave;
  const submit = (event) => {
    event.preventDefault();
    if (mode === "edit")
      onDecide({ type: "edit", edited_action: { name, args: argumentsOf(request, fields) } });
    if (mode === "reject") onDecide({ type: "reject", ...(reason.trim() && { message: reason.trim() }) });
  };
  // Enter in a field must not approve: it also confirms a word in an input method.
  const onKeyDown = (event) =>
    event.key === "Enter" && event.target.matches("input") && event.preventDefault();
  const button = (label, act, kind = "") =>
    html`<button type="button" class=${kind} onClick=${onSingleClick(act)}>${label}</button>`;
  const submitter = (label, kind) =>
    html`<button class=${kind} onClick=${onSingleClick(() => {})}>${label}</button>`;
  const back = button(t.cancel, () => onType({ mode: "view", fields: undefined }));
  const buttons = {
    edit: [back, submitter(approve, "primary")],
    reject: [back, submitter(t.reject, "danger")],
    view: [
      allowed.includes("reject") && button(t.reject, () => onType({ mode: "reject" })),
      allowed.includes("edit") && button(t.edit, () => onType({ mode: "edit" })),
      allowed.includes("approve") && button(approve, () => onDecide({ type: "approve" }), "primary"),
    ],
  };
  return html`<form
    class="approval"
    aria-label=${t.approval}
    tabindex="-1"
    data-home
    onSubmit=${submit}
    onKeyDown=${onKeyDown}
  >
    <header>
      <${Icon} name=${isMail(request) ? "mail" : "info"} />
      <h2>${isMail(request) ? t.approveMail : t.approveAction(toolName(name))}</h2>
      ${position}
    </header>
    ${problem && html`<${Problem} message=${`${t.editRefused}\n${problem}`} />`}
    ${
      mode === "edit"
        ? html`<${Fields} fields=${fields} onChange=${(fields) => onType({ fields })} />`
        : html`<${Proposal} request=${request} />`
    }
    ${isMail(request) && !state.me.mail && html`<p class="hint">${t.noMailServer}</p>`}
    ${mode === "reject" && html`<${Reason} reason=${reason} onType=${onType} />`}
    <fieldset class="buttons" key=${mode} disabled=${isBusy}>${buttons[mode]}</fieldset>
  </form>`;
}

/** The parts of the server's description: why an edit was refused, its own words, and a difference. */
function described({ name, description = "" }) {
  const [lead = "", problem] = REFUSED_EDIT.exec(description) ?? [];
  const text = description.slice(lead.length);
  // These only repeat the arguments, in which anything may look like a difference.
  if (isMail({ name }) || text.startsWith(`Run ${name}?`)) return { problem };
  const [, times, again, zone] = SCHEDULE.exec(text) ?? [];
  if (times) return { problem, words: t.runsAt(times.split("; ").map(spelled), Boolean(again), zone) };
  const start = text.search(PATCH);
  return start < 0
    ? { problem, words: text.replace(SHARED_QUESTION, "") }
    : { problem, patch: text.slice(start) };
}

/** "2026-12-25 (Friday) 17:00", which is in the user's zone already. */
function spelled(time) {
  const moment = new Date(`${time.replace(/ \(\w+\) /, "T")}Z`);
  return moment.toLocaleString(language, { dateStyle: "full", timeStyle: "short", timeZone: "UTC" });
}

function Proposal({ request }) {
  const { words, patch } = described(request);
  const paths = ["file_path", "source", "destination"].map((name) => String(request.args[name]));
  const team = paths.map(mountOf).find(({ owner }) => owner === "team");
  const isWhole = patch && !/^… /m.test(patch); // the server cuts a long one short
  const shown = Object.entries(request.args).filter(([name]) => !isWhole || !IN_PATCH.includes(name));
  return html`
    ${team && html`<p class="hint">${t.seenByTeam(wordsFor(team).title)}</p>`}
    <${Arguments} name=${request.name} args=${Object.fromEntries(shown)} />
    ${words && html`<p class="hint">${words}</p>`} ${patch && html`<${Patch} text=${patch} />`}
  `;
}

function Fields({ fields, onChange }) {
  const box = useFocus("input, textarea");
  return html`<div class="fields" ref=${box}>
    ${fields.map((field, i) => {
      const onInput = (event) => onChange(fields.with(i, { ...field, text: event.target.value }));
      const validate = (element) => void element?.setCustomValidity(problemIn(field));
      return html`<label key=${field.name}>
        ${field.label}
        <${field.rows ? "textarea" : "input"}
          ref=${validate}
          rows=${field.rows}
          value=${field.text}
          onInput=${onInput}
        />
      </label>`;
    })}
  </div>`;
}

function Reason({ reason, onType }) {
  const onInput = (event) => onType({ reason: event.target.value });
  return html`<label>${t.rejectReason}<input ref=${useFocus()} value=${reason} onInput=${onInput} /></label>`;
}
