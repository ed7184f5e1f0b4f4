// How far each upload has come, and what became of its files.

import { html, Icon, IconButton, useFirst } from "../parts.js";
import { state } from "../store.js";
import { t } from "../words/index.js";
import { mountOf } from "./mounts.js";
import { nameOf } from "./remote.js";
import { cancel, dismiss, forgetLeftBehind, isOpen, leftBehind, remarkOn, retry } from "./uploads.js";

const SHOWN_REMARKS = 20;

export function Transfers() {
  const left = leftBehind();
  return html`<ul class="transfers" aria-live="polite">
    ${
      left &&
      html`<li>
        <${Icon} name="warning" />
        <div>${t.leftBehind(left.count, left.first)}</div>
        <${IconButton} icon="close" label=${t.dismiss} onClick=${forgetLeftBehind} />
      </li>`
    }
    ${state.uploads.map((batch) => html`<${Batch} key=${batch} batch=${batch} />`)}
  </ul>`;
}

function Batch({ batch }) {
  const { jobs, isRunning, isCancelled } = batch;
  const isOne = jobs.length === 1;
  const name = isOne ? nameOf(jobs[0].saved?.path ?? jobs[0].path) : t.someFiles(jobs.length);
  const canRetry = !isRunning && jobs.some((job) => job.error || isOpen(job));
  const notable = jobs.filter((job) => wordsOn(job));
  const [shown, more] = useFirst(notable, SHOWN_REMARKS);
  const isGood = !canRetry && !jobs.some((job) => job.saved?.problem || job.wasTooLate);
  return html`<li>
    <${Icon} name=${isRunning ? "spinner" : isGood ? "check" : "warning"} />
    <div>
      <strong>${name}</strong>
      ${isRunning && html`<progress value=${progressOf(jobs)} aria-label=${name} />`}
      ${!(isOne && notable.length) && html`<small>${summaryOf(batch)}</small>`}
      ${shown.map(
        (job) =>
          html`<small class=${job.error ? "failed" : ""}
            >${!isOne && html`<strong>${nameOf(job.path)}</strong> `}${wordsOn(job)}</small
          >`,
      )}
      ${more}
    </div>
    ${canRetry && html`<button onClick=${() => retry(batch)}>${t.tryAgain}</button>`}
    <${IconButton}
      icon="close"
      label=${isRunning ? t.cancel : t.dismiss}
      disabled=${isRunning && isCancelled}
      onClick=${() => (isRunning ? cancel(batch) : dismiss(batch))}
    />
  </li>`;
}

const wordsOn = (job) =>
  job.error ?? (job.wasTooLate ? t.tooLateToCancel(mountOf(job.path).history) : remarkOn(job));

function progressOf(jobs) {
  const sum = (share) => jobs.reduce((total, job) => total + share(job) * (job.file.size + 1), 0);
  return sum((job) => (isOpen(job) ? job.progress : 1)) / sum(() => 1);
}

function summaryOf({ jobs, isRunning, isCancelled }) {
  if (isRunning && isCancelled) return t.cancelling;
  const [saved, skipped] = ["saved", "isSkipped"].map((name) => jobs.filter((job) => job[name]).length);
  if (jobs.length > 1) return t.uploadedSome(saved, jobs.length, skipped);
  if (isRunning) return jobs[0].progress === 1 && t.readingIt;
  return saved ? t.uploaded : t.notUploaded;
}
