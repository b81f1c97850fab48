// Small pieces that many pages use.

import { get } from "./api.js";
import { fill, h, icon, sync } from "./dom.js";
import { t } from "./language.js";

const TOAST_MILLISECONDS = 6000;
const TONES = {
  busy: ["working", "running", "starting", "connecting", "pending"],
  good: ["done", "sent", "connected"],
  warn: ["question", "asking", "waiting", "held", "unconfirmed", "retrying", "login_needed", "over_budget", "budget", "stalled"],
  bad: ["failed", "stuck", "model", "vanished", "timed_out"],
};

export const toneOf = (state) => Object.keys(TONES).find((tone) => TONES[tone].includes(state)) ?? "";
export const badge = (state, label) => h(`span.badge.${toneOf(state)}`, label);
export const chip = (label, tone = "") => h(`span.chip.${tone}`, label);
export const problem = (text) => text && h("p.problem", { role: "alert" }, text);
export const blank = (text, ...more) => h("div.blank", h("p", text), more);
export const facts = (...items) => h("div.facts", items.filter(Boolean).map((item) => h("span", item)));
export const tool = (name, label, onclick) => h("button.quiet", { type: "button", "aria-label": label, title: label, onclick }, icon(name));
export const backTo = (href) => h("a.button.quiet.back", { href, "aria-label": t("back") }, icon("back"));
export const heading = (title, ...actions) => h("div.heading", h("h1", title), actions);
export const section = (title, ...actions) => h("div.heading", h("h2", title), actions);
export const meter = (share, tone = "") => h(`div.meter.${tone}`, h("div", { style: { width: `${Math.min(1, share) * 100}%` } }));

export function table(titles, body) {
  return h("div.scrolls", h("table", h("thead", h("tr", titles.map((title) => h("th", title)))), body));
}

export function toast(text, tone = "", { stays = false } = {}) {
  const node = h(`div.toast.${tone}`, { onclick: () => stays || node.remove() }, text);
  document.querySelector("#toasts").append(node);
  if (!stays) setTimeout(() => node.remove(), TOAST_MILLISECONDS);
  return node;
}

/** A button that cannot be pressed again while its work is under way. Disabling it would drop the focus. */
export function action(selector, label, work) {
  async function onclick() {
    if (button.ariaDisabled) return;
    button.ariaDisabled = true;
    try {
      await work();
    } finally {
      button.ariaDisabled = null;
    }
  }
  const button = h(selector, { type: "button", onclick }, label);
  return button;
}

/** One of a few, side by side. */
export function segments(options, chosen, choose) {
  const node = h("div.segments");
  const draw = (current) =>
    fill(node, options.map(([value, label]) =>
      h("button", { type: "button", "aria-pressed": String(value === current), onclick: () => (draw(value), choose(value)) }, label)));
  draw(chosen);
  return node;
}

/** A form in a dialog. It closes once `submit` succeeds, and otherwise shows the refusal. */
export function dialog(title, content, { label, tone = "primary", submit } = {}) {
  const trouble = h("div");
  async function onsubmit(event) {
    event.preventDefault();
    event.submitter.disabled = true;
    try {
      await submit();
      node.close();
    } catch (error) {
      fill(trouble, problem(error.message));
      event.submitter.disabled = false;
    }
  }
  const cancel = h("button", { type: "button", onclick: () => node.close() }, t(submit ? "cancel" : "close"));
  const buttons = h("div.row.end", cancel, submit && h(`button.${tone}`, label));
  const node = h("dialog", { "aria-label": title, onclose: () => node.remove() }, h("form.stack", { onsubmit }, h("h2", title), content, trouble, buttons));
  document.body.append(node);
  addEventListener("hashchange", () => node.close(), { once: true });
  node.showModal();
  return node;
}

export const confirmed = (question, label, submit) => dialog(label, h("p", question), { label, tone: "danger", submit });

/** A paged list of the API's, drawn into `list`. `read` fetches again as many pages as are open. */
export function pages(list, path, { query = () => ({}), draw, empty, frame = list }) {
  const foot = h("div");
  let [open, asked] = [1, 0];
  async function read({ fromTop = false } = {}) {
    const [items, ticket] = [[], ++asked];
    let before;
    if (fromTop) open = 1;
    for (let page = 0; page < open && before !== null; page++) {
      const answer = await get(path, { ...query(), before });
      items.push(...answer.items);
      before = answer.next;
    }
    if (ticket !== asked) return items;
    sync(list, items, draw);
    frame.hidden = !items.length;
    fill(foot, !items.length && empty(), before && action("button.wide", t("more"), () => (open++, read())));
    return items;
  }
  return { node: h("div.stack", frame, foot), read };
}
