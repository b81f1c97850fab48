// A connector's login: a code to scan, and whatever it asks along the way.

import { get, post, url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { line } from "../lib/forms.js";
import { t, term } from "../lib/language.js";
import { action, dialog, problem } from "../lib/widgets.js";

export async function logIn(name) {
  const path = `/login/${name}`;
  const body = h("div.stack.login", h("p.faint", t("oneMoment")));
  const closed = new AbortController();
  dialog(t("logInTo", { name: term("connector", name) }), body).addEventListener("close", () => closed.abort());

  function asking() {
    const typed = { text: "" };
    const send = () => post(`${path}/answer`, typed);
    const input = line(typed, "text", { "aria-label": t("answer"), autocomplete: "one-time-code" });
    input.onkeydown = (event) => void (event.key === "Enter" && (event.preventDefault(), send()));
    return h("div.row", h("div.grow", input), action("button.primary", t("send"), send));
  }

  function draw({ state, steps }) {
    const scan = steps.findLastIndex((step) => step.kind === "scan");
    const last = steps.at(-1);
    fill(body,
      state === "waiting" && scan >= 0 && h("img", { src: url(`${path}/code.svg`, { step: scan }), alt: t("qrCode") }),
      state === "failed" ? problem(last.text) : h(`p.plain.${state === "done" ? "reason.good" : ""}`, last?.text),
      state === "asking" && asking());
    body.querySelector("input")?.focus();
  }

  try {
    let login = await post(path);
    for (draw(login); !["done", "failed"].includes(login.state); ) {
      const next = await get(path, { seen: login.steps.length }, closed.signal);
      if (next.steps.length > login.steps.length || next.state !== login.state) draw(next);
      login = next;
    }
  } catch (error) {
    fill(body, problem(error.message));
  }
}
