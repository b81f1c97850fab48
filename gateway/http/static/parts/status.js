// How a quest or a job stands, in brief.

import { h } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { badge, meter } from "../lib/widgets.js";

export function questBadge(quest) {
  if (quest.questions.length) return badge("question", t("needsYou"));
  return badge(quest.reason === "job" ? "running" : (quest.reason ?? quest.state), quest.status);
}

export const jobState = (job) => (job.state === "exited" ? (job.exit_code === 0 ? "done" : "failed") : job.state);

export function progress(job) {
  return h("div.progress", job.share !== null && !job.ended_at && meter(job.share), job.progress && h("small", job.progress));
}
