// Uploading, one file at a time, and the list that shows how far each has come.

import { html, Icon, IconButton } from "../parts.js";
import { ask } from "../prompts.js";
import { refreshFiles, state, update } from "../store.js";
import { t } from "../words/index.js";
import { nameOf, sendFile, underFreeName } from "./remote.js";

const SHOWN_MS = 4000;

/** Takes a list of {file, path}, and gives the paths that were saved. */
export async function upload(files) {
  const threadId = state.chat.id;
  const jobs = files.map((each) => ({ ...each, threadId, progress: 0, stopping: new AbortController() }));
  update({ uploads: [...state.uploads, ...jobs] });
  for (const job of jobs) await finish(job);
  return jobs.filter(({ saved }) => saved).map(({ saved }) => saved.path);
}

/** For files picked in a dialog, which have no folder of their own. */
export const uploadPicked = (files) => upload(files.map((file) => ({ file, path: `/uploads/${file.name}` })));

async function finish(job) {
  try {
    job.saved = await save(job);
    job.remark = job.saved?.problem ? t.keptWithoutText(job.saved.problem) : job.saved?.note;
    if (!job.remark) setTimeout(() => dismiss(job), job.saved ? SHOWN_MS : 0);
  } catch (error) {
    job.error = error.message;
  }
  refreshFiles();
}

async function save(job) {
  const onProgress = (progress) => {
    job.progress = progress;
    update();
  };
  const send = (place, replace) =>
    sendFile(place, job.file, { replace, onProgress, signal: job.stopping.signal });
  try {
    return await send(job);
  } catch (error) {
    if (error.status !== 412) throw error;
  }
  const choices = { replace: t.replace, both: t.keepBoth };
  const answer = await ask({ title: t.existsTitle(nameOf(job.path)), body: t.existsBody, choices });
  return answer && (answer.choice === "replace" ? send(job, true) : underFreeName(job, send));
}

function dismiss(job) {
  job.stopping.abort();
  update({ uploads: state.uploads.filter((each) => each !== job) });
}

export function Uploads() {
  return html`<ul class="transfers" aria-live="polite">
    ${state.uploads.map((job) => {
      const name = nameOf(job.saved?.path ?? job.path);
      const isOver = job.saved || job.error;
      const icon = job.error || job.saved?.problem ? "warning" : job.saved ? "check" : "spinner";
      const words = job.error ?? job.remark ?? (job.saved ? t.uploaded : job.progress === 1 && t.readingIt);
      return html`<li key=${job} class=${job.error ? "failed" : ""}>
        <${Icon} name=${icon} />
        <div>
          <strong>${name}</strong>
          ${!isOver && html`<progress value=${job.progress} aria-label=${name} />`}
          <small>${words}</small>
        </div>
        <${IconButton} icon="close" label=${isOver ? t.dismiss : t.cancel} onClick=${() => dismiss(job)} />
      </li>`;
    })}
  </ul>`;
}
