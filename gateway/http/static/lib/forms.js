// Controls that each edit one key of a plain object.

import { h } from "./dom.js";
import { t } from "./language.js";

export const field = (label, control, hint) => h("label.field", h("span", label), control, hint && h("small", hint));
export const group = (label, control, hint) => h("div.field", { role: "group", "aria-label": label }, h("span", label), control, hint && h("small", hint));

function bound(selector, object, key, value, parse, more) {
  return h(selector, { name: key, ...more, value, oninput: (event) => (object[key] = parse(event.target.value)) });
}

export const line = (object, key, more) => bound("input", object, key, object[key] ?? "", String, more);
export const prose = (object, key, more) => bound("textarea", object, key, object[key] ?? "", String, { rows: 3, ...more });

/** An empty box means null. */
export const number = (object, key, more) =>
  bound("input", object, key, object[key] ?? "", (text) => (text === "" ? null : Number(text)), { type: "number", ...more });

/** Words with commas between them, in either language's punctuation. */
export const words = (object, key) =>
  bound("input", object, key, object[key].join(", "), (text) => text.split(/[,，、]/).map((word) => word.trim()).filter(Boolean), { placeholder: t("commas") });

export function choice(object, key, options, then = () => {}) {
  const onchange = (event) => then((object[key] = options[event.target.selectedIndex][0]));
  return h("select", { name: key, onchange }, options.map(([value, label]) => h("option", { selected: value === object[key] }, label)));
}

export function toggle(object, key, label, then = () => {}) {
  const onchange = (event) => then((object[key] = event.target.checked));
  return h("label.toggle", h("input", { type: "checkbox", role: "switch", name: key, checked: object[key], onchange }), label);
}

/** Any number of `options`. With `orNull`, choosing none leaves the key to its default. */
export function several(object, key, options, { orNull = false } = {}) {
  const held = object[key] ?? [];
  const unknown = held.filter((value) => !options.some(([each]) => each === value)).map((value) => [value, value]);
  function pick(value, isOn) {
    const chosen = (object[key] ?? []).filter((each) => each !== value).concat(isOn ? [value] : []);
    object[key] = chosen.length || !orNull ? chosen : null;
  }
  return h("div.row", [...options, ...unknown].map(([value, label]) =>
    h("label.pick", h("input", { type: "checkbox", checked: held.includes(value), onchange: (event) => pick(value, event.target.checked) }), label)));
}
