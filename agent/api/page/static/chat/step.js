// One tool call, as it really ran.

import { FileLink } from "../files/opening.js";
import { Fold, html, Icon, LongText } from "../parts.js";
import { t, translated } from "../words/index.js";
import { Arguments, toolName } from "./arguments.js";
import { outcomeOf } from "./turns.js";

const ICONS = { done: "check", sent: "check", rejected: "close" };

export function Step({ call, result, waiting }) {
  const { args, text, status, isEdited, mail } = outcomeOf(call, result);
  const icon = status ? (ICONS[status] ?? "warning") : (waiting ?? "close");
  const subject =
    args.file_path ??
    args.source ??
    args.query ??
    args.pattern ??
    args.path ??
    args.subject ??
    args.task ??
    args.description;
  const summary = html`
    <strong>${toolName(call.name)}</strong>
    ${typeof subject === "string" && html`<span>${subject}</span>`}
    ${isEdited && html`<small>${t.asEdited}</small>`}
    <${Icon} name=${icon} />
    ${t.outcomes[status] && html`<em class=${status}>${t.outcomes[status]}</em>`}
  `;
  const content = () =>
    html`<${Arguments} name=${call.name} args=${args}>
      ${
        result &&
        html`<dt>${t.result}</dt>
          <dd><${LongText} text=${text} /></dd>`
      }
    <//>`;
  return html`<${Fold} kind="step tool" summary=${summary} content=${content} />
    ${mail && html`<${Delivery} ...${mail} />`}`;
}

/** Who got the mail and who did not. Never folded away. */
function Delivery({ status, accepted = [], refused = {}, code, reason, copy }) {
  const who = accepted.join(", ");
  return html`<ul class="delivery">
    ${status === "unknown" ? html`<li>${t.deliveryUnknown(who)}</li>` : who && html`<li>${t.sentTo(who)}</li>`}
    ${Object.entries(refused).map(([address, why]) => html`<li>${t.refusedFor(address, why)}</li>`)}
    ${status === "not_sent" && reason && html`<li>${translated("mail", code, reason)}</li>`}
    ${status !== "sent" && copy && html`<li>${t.mailKept} <${FileLink} path=${copy} /></li>`}
  </ul>`;
}
