// The frame around every page, and the choice of page from the address.

import { get } from "./lib/api.js";
import { h, icon } from "./lib/dom.js";
import { language, setLanguage, t } from "./lib/language.js";
import { connect } from "./lib/live.js";
import { problem, toast } from "./lib/widgets.js";

// Each is an address, its section, and the module that draws it.
const PAGES = [
  [/^quests$/, "quests", "quests"],
  [/^quests\/(\d+)(?:\/(\w+))?$/, "quests", "quest"],
  [/^chat$/, "chat", "chat"],
  [/^councils$/, "councils", "councils"],
  [/^councils\/(?:new|edit\/(.+))$/, "councils", "council-editor"],
  [/^personas\/(?:new|edit\/(.+))$/, "councils", "persona-editor"],
  [/^runs\/(\d+)$/, "councils", "run"],
  [/^outbox$/, "outbox", "outbox"],
  [/^connectors$/, "connectors", "connectors"],
];

const root = document.documentElement;
const main = document.querySelector("main");
if (localStorage.theme) root.dataset.theme = localStorage.theme;
const me = await get("/me");
let leaving = new AbortController();

function switchLanguage() {
  setLanguage((localStorage.language = language === "zh" ? "en" : "zh"));
  show();
}

function switchTheme() {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = localStorage.theme = isDark ? "light" : "dark";
}

function drawShell(current) {
  const sections = ["quests", "chat", "councils", "outbox", ...(me.is_owner ? ["connectors"] : [])];
  const link = (name) =>
    h("a", { href: `#/${name}`, "aria-current": name === current && "page" }, icon(name), t(`nav.${name}`));
  document.querySelector("#shell").replaceChildren(
    h("a.brand", { href: "#/quests" }, h("img", { src: "/static/icon.svg", alt: "" }), "questgate"),
    h("nav", sections.map(link)),
    h("div.switches",
      h("button.quiet", { onclick: switchLanguage }, t("otherLanguage")),
      h("button.quiet", { onclick: switchTheme, "aria-label": t("theme"), title: t("theme") }, icon("theme"))),
  );
}

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const address = location.hash.slice(2);
  const [pattern, section, module] = PAGES.find(([each]) => each.test(address)) ?? [];
  if (!pattern) {
    const { items } = await get("/quests", { limit: 1 });
    return location.replace(items.length ? "#/quests" : "#/chat");
  }
  drawShell(section);
  document.title = `${t(`nav.${section}`)} · questgate`;
  let page;
  try {
    const given = address.match(pattern).slice(1).map((part) => part && decodeURIComponent(part));
    page = await (await import(`./pages/${module}.js`)).default(signal, ...given);
  } catch (error) {
    page = h("div.page", problem(error.message));
  }
  if (signal.aborted) return;
  document.body.dataset.page = module;
  main.replaceChildren(page);
  main.scrollTop = 0;
}

// So that a handler need not catch a refusal only to show it.
addEventListener("unhandledrejection", (event) => toast(event.reason.message, "bad"));
addEventListener("hashchange", show);
setLanguage(localStorage.language ?? me.language ?? language);
connect();
show();
