// A council, edited in three steps.

import { get } from "../lib/api.js";
import { fill, h, icon } from "../lib/dom.js";
import { choice, field, group, line, number, prose, several, toggle, words } from "../lib/forms.js";
import { t, term, terms } from "../lib/language.js";
import { chip, section, segments, tool } from "../lib/widgets.js";
import { editor, identity } from "../parts/editing.js";

const newRole = (role) => ({ role, required: true, count: null, members: [], categories: [], capabilities: [], preferred_tags: [], excluded_tags: [], input: null, output: null });
const newStep = (id, role) => ({ id, role, instructions: "", input: null, output: null, max_rounds: 12, timeout_seconds: 600, retries: 2, approval: false });
const formats = () => [[null, t("usual")], ...terms("format")];
const advanced = (...content) => h("details", h("summary.link", t("advanced")), h("div.stack", content));

function purpose({ draft, usualSteps, isNew, redraw }) {
  const { workflow } = draft;
  const usual = usualSteps.filter((step) => step.id !== "decide" && draft.roles.some(({ role }) => role === step.role));
  const change = (work) => () => (work(), redraw());
  const stepCard = (step, place) =>
    h("div.card.stack",
      h("div.row", h("h2.grow", t("stepNumber", { number: place + 1 })),
        place > 0 && tool("up", t("moveUp"), change(() => workflow.splice(place - 1, 2, step, workflow[place - 1]))),
        tool("close", t("remove"), change(() => workflow.splice(place, 1)))),
      h("div.fields", field(t("id"), line(step, "id", { required: true })), field(t("role"), choice(step, "role", terms("role")))),
      field(t("instructions"), prose(step, "instructions", { rows: 2 })),
      advanced(
        place > 0 && group(t("takesFrom"), several(step, "input", workflow.slice(0, place).map(({ id }) => [id, id]), { orNull: true }), t("noneIsUsual")),
        h("div.fields",
          field(t("handsOver"), choice(step, "output", formats())),
          field(t("mostCalls"), number(step, "max_rounds", { min: 1, max: 100, required: true })),
          field(t("timeout"), number(step, "timeout_seconds", { min: 0, step: "any", required: true })),
          field(t("retries"), number(step, "retries", { min: 0, max: 10, required: true }))),
        toggle(step, "approval", t("needsApproval"))));
  // A new step goes before the brief, which must come last.
  const add = change(() => workflow.splice(-1, 0, newStep(`step-${workflow.length + 1}`, "researcher")));
  const choose = (isOwn) => change(() => (draft.workflow = isOwn ? usual.map(({ id, role }) => newStep(id, role)) : []))();
  return [
    h("div.card.stack", identity(draft, isNew), field(t("purpose"), line(draft, "purpose", { maxlength: 300 }))),
    section(t("workflow"), segments([[false, t("usual")], [true, t("custom")]], workflow.length > 0, choose)),
    workflow.length
      ? [workflow.map(stepCard), h("button.wide", { type: "button", onclick: add }, icon("plus"), t("addStep"))]
      : h("div.card.stack", h("div.row.flow", usual.map((step) => chip(term("role", step.role)))), h("small", t("usualHint"))),
  ];
}

function members({ draft, personas, redraw }) {
  const has = (name) => draft.roles.some(({ role }) => role === name);
  for (const { role } of draft.workflow) if (!has(role)) draft.roles.push(newRole(role));
  const able = (name) => personas.filter((each) => each.team.roles.includes(name)).map((each) => [each.id, each.name]);
  const roleCard = (role, place) =>
    h("fieldset.card.stack", { "aria-label": term("role", role.role) },
      h("div.row", h("h2.grow", term("role", role.role)), toggle(role, "required", t("required")),
        !draft.workflow.some((step) => step.role === role.role) && tool("close", t("remove"), () => (draft.roles.splice(place, 1), redraw()))),
      group(t("members"), several(role, "members", able(role.role))),
      advanced(
        h("div.fields", field(t("seats"), number(role, "count", { min: 1, max: 12 })), field(t("handsOver"), choice(role, "output", formats()))),
        group(t("categories"), several(role, "categories", terms("category"))),
        h("div.fields",
          field(t("capabilities"), words(role, "capabilities")),
          field(t("preferredTags"), words(role, "preferred_tags")),
          field(t("excludedTags"), words(role, "excluded_tags"))),
        group(t("reads"), several(role, "input", terms("format"), { orNull: true }), t("noneIsAny"))));
  const adder = ([role, label]) =>
    h("button.small", { type: "button", onclick: () => (draft.roles.push(newRole(role)), redraw()) }, icon("plus"), label);
  return [
    h("div.card", group(t("mode"), segments(terms("seating"), draft.mode, (mode) => ((draft.mode = mode), redraw())), t(`about.${draft.mode}`))),
    draft.roles.map(roleCard),
    h("div.row", terms("role").filter(([role]) => !has(role)).map(adder)),
  ];
}

function policy({ draft, redraw }) {
  const { decision, limits } = draft;
  return [
    h("div.card.stack",
      field(t("policy"), choice(decision, "policy", terms("policy"), redraw), t(`about.${decision.policy}`)),
      decision.policy === "consensus" && field(t("threshold"), number(decision, "threshold", { min: 0.51, max: 1, step: "any", required: true }))),
    h("div.card.stack",
      h("div.fields",
        field(t("tokenBudget"), number(limits, "tokens", { min: 1, required: true })),
        field(t("moneyBudget"), number(limits, "money", { min: 0, step: "any", placeholder: t("noLimit") })),
        field(t("rounds"), number(limits, "rounds", { min: 1, max: 10, required: true })),
        field(t("parallel"), number(limits, "parallel", { min: 1, required: true }))),
      toggle(draft, "enabled", t("enabled"))),
  ];
}

const STEPS = { purpose, members, policy };

export default async function councilEditor(signal, id) {
  const isNew = id === undefined;
  const [found, known] = await Promise.all([get(`/councils/${encodeURIComponent(id ?? "default")}`), get("/personas")]);
  const draft = isNew ? { ...found.council, id: "", name: "", purpose: "", enabled: true } : found.council;
  const state = { draft, isNew, redraw, usualSteps: found.steps, personas: known.personas.map((each) => each.persona) };
  const [names, body, buttons] = [Object.keys(STEPS), h("div.stack"), h("div.row.end")];
  let at = 0;

  function go(place) {
    if (place > at && !form.reportValidity()) return;
    at = place;
    redraw();
    body.querySelector("[aria-current]").focus();
    form.parentElement.scrollTop = 0;
  }

  function redraw() {
    const marker = (name, place) =>
      h("button", { type: "button", "aria-current": place === at && "step", onclick: () => go(place) }, h("b", place + 1), t(`wizard.${name}`));
    fill(body, h("nav.wizard", names.map(marker)), STEPS[names[at]](state));
    fill(buttons,
      at > 0 && h("button", { type: "button", onclick: () => go(at - 1) }, t("back")),
      h("button.primary", t(at < names.length - 1 ? "next" : "save")));
  }

  const advance = () => at < names.length - 1 && (go(at + 1), true);
  const form = editor("councils", isNew ? t("newCouncil") : draft.name, draft, { isNew, isOwn: found.own && !isNew, advance }, body, buttons);
  redraw();
  return form;
}
