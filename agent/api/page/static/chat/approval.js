// Cards for the actions that wait for the user's decision.

import { useState } from "preact/hooks";

import { FileLink } from "../files/opening.js";
import { html, Icon, useFocus } from "../parts.js";
import { state } from "../store.js";
import { t } from "../words/index.js";
import { decide } from "./conversation.js";

const MAIL_FIELDS = ["to", "cc", "subject", "body", "attachments"];
// A separator inside quotes belongs to a name, as in "Li, Na" <li@example.com>.
const ADDRESS = /(?:"[^"]*"|[^,;，；、\n])+/g;

export function Approvals({ chat }) {
  const [decisions, setDecisions] = useState([]);
  const requests = chat.interrupts.flatMap(({ value }) =>
    value.action_requests.map((action) => ({
      ...action,
      allowed: value.review_configs?.find((config) => config.action_name === action.name)?.allowed_decisions,
    })),
  );
  const onDecide = (decision) => {
    const all = [...decisions, decision];
    if (all.length < requests.length) setDecisions(all);
    else if (!chat.isRunning) decide(chat, all);
  };
  const index = decisions.length;
  return html`<${Card}
    key=${index}
    ...${requests[index]}
    isBusy=${chat.isRunning}
    onDecide=${onDecide}
    position=${requests.length > 1 && `${index + 1} / ${requests.length}`}
  />`;
}

function Card({ name, args, allowed = ["approve", "edit", "reject"], position, isBusy, onDecide }) {
  const [mode, setMode] = useState("view");
  const isMail = name === "send_email";
  const back = html`<button type="button" onClick=${() => setMode("view")}>${t.cancel}</button>`;
  const approve = !isMail ? t.approve : state.me.mail ? t.approveAndSend : t.approveAndSave;
  const submit = (event) => {
    event.preventDefault();
    if (mode === "view") return;
    const form = Object.fromEntries(new FormData(event.target));
    if (mode === "edit")
      onDecide({ type: "edit", edited_action: { name, args: { ...args, ...mailOf(form) } } });
    else onDecide({ type: "reject", ...(form.reason.trim() && { message: form.reason.trim() }) });
  };
  // Enter in a field must not send mail: it also confirms a word in an input method.
  const onKeyDown = (event) =>
    event.key === "Enter" && event.target.matches("input") && event.preventDefault();
  return html`<form class="approval" aria-label=${t.approval} onSubmit=${submit} onKeyDown=${onKeyDown}>
    <header>
      <${Icon} name=${isMail ? "mail" : "info"} />
      <h2>${isMail ? t.approveMail : t.approveAction(name)}</h2>
      <small>${position}</small>
    </header>
    ${mode === "edit" ? html`<${MailForm} args=${args} />` : html`<${Fields} args=${args} isMail=${isMail} />`}
    ${isMail && !state.me.mail && html`<p class="hint">${t.noMailServer}</p>`}
    ${mode === "reject" && html`<${Reason} />`}
    <fieldset class="buttons" key=${mode} disabled=${isBusy}>
      ${mode === "edit" && html`${back}<button class="primary">${approve}</button>`}
      ${mode === "reject" && html`${back}<button class="danger">${t.reject}</button>`}
      ${
        mode === "view" &&
        html`
          ${allowed.includes("reject") && html`<button type="button" onClick=${() => setMode("reject")}>${t.reject}</button>`}
          ${isMail && allowed.includes("edit") && html`<button type="button" onClick=${() => setMode("edit")}>${t.edit}</button>`}
          ${
            allowed.includes("approve") &&
            html`<button
              type="button"
              class="primary"
              onClick=${(event) => event.detail < 2 && onDecide({ type: "approve" })}
            >
              ${approve}
            </button>`
          }
        `
      }
    </fieldset>
  </form>`;
}

function Fields({ args, isMail }) {
  const names = isMail ? MAIL_FIELDS.filter((name) => listOf(args[name]).length) : Object.keys(args);
  const show = (name) =>
    isMail && name === "attachments"
      ? listOf(args[name]).map((path) => html`<${FileLink} path=${path} />`)
      : listOf(args[name]).join(", ");
  return html`<dl>
    ${names.map(
      (name) =>
        html`<dt>${isMail ? t.mail[name] : name}</dt>
          <dd class=${isMail ? name : ""}>${show(name)}</dd>`,
    )}
  </dl>`;
}

function MailForm({ args }) {
  const first = useFocus();
  return html`<div class="fields">
    <label
      >${t.mail.to}<input ref=${first} name="to" required defaultValue=${listOf(args.to).join(", ")}
    /></label>
    <label>${t.mail.cc}<input name="cc" defaultValue=${listOf(args.cc).join(", ")} /></label>
    <label>${t.mail.subject}<input name="subject" defaultValue=${args.subject} /></label>
    <label>${t.mail.body}<textarea name="body" rows="8" defaultValue=${args.body} /></label>
    <label
      >${t.attachmentPaths}<textarea
        name="attachments"
        rows="2"
        defaultValue=${listOf(args.attachments).join("\n")}
      />
    </label>
  </div>`;
}

function Reason() {
  return html`<div class="fields">
    <label>${t.rejectReason}<input ref=${useFocus()} name="reason" /></label>
  </div>`;
}

function mailOf({ to, cc, subject, body, attachments }) {
  const tidy = (items) => (items ?? []).map((item) => item.trim()).filter(Boolean);
  return {
    to: tidy(to.match(ADDRESS)),
    cc: tidy(cc.match(ADDRESS)),
    subject,
    body,
    attachments: tidy(attachments.split("\n")),
  };
}

// The model's arguments have not been validated yet.
const listOf = (value) =>
  [value ?? []].flat().map((item) => (typeof item === "string" ? item : JSON.stringify(item)));
