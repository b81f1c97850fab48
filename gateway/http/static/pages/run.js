// One run of a council: its task graph, and the whole output of the chosen node.

import { get, say, url } from "../lib/api.js";
import { h, sync } from "../lib/dom.js";
import { ago, count, money } from "../lib/format.js";
import { t, term } from "../lib/language.js";
import { about, live } from "../lib/live.js";
import { action, backTo, badge, facts, problem } from "../lib/widgets.js";
import { question } from "../parts/questions.js";
import { figures, nameOf, taskGraph } from "../parts/task-graph.js";

const HELD = ["stopped", "over_budget", "stuck"];

function outline(value) {
  if (Array.isArray(value)) return h("ul", value.map((each) => h("li", outline(each))));
  if (typeof value !== "object") return h("span.plain", String(value));
  const filled = Object.entries(value).filter(([, each]) => each !== null && each !== false && each.length !== 0);
  return h("dl", filled.map(([key, each]) => [h("dt", term("part", key)), each !== true && h("dd", outline(each))]));
}

function detail({ node, why }) {
  return h("article.card.stack.output",
    h("div", h("h2", nameOf(node)), facts(node.artifact, node.step, node.format && term("format", node.format), node.replaces && t("replaces", { name: node.replaces })), figures(node)),
    problem(node.error),
    node.output ? outline(node.output) : h("p.faint", t("noOutputYet")),
    why && h("small", t("chosenFor", { why })));
}

function header({ run, file, notes, tokens, cost }) {
  const steer = (name) => action("button.small", t(`do.${name}`), () => say(`/quests/${run.quest_id}/control`, { action: name }));
  return h("div.stack.tight",
    h("div.heading", backTo("#/councils"), h("h1.grow.two-lines", { title: run.question }, run.question)),
    h("div.row",
      h("div.grow.run-facts", facts(
        badge(run.state, term("run", run.state)), run.council, h("a", { href: `#/quests/${run.quest_id}` }, t("questNumber", { id: run.quest_id })),
        ago(run.created_at), t("tokens", { count: count(tokens) }), cost > 0 && t("costs", { amount: money(cost) }))),
      file && h("a.button.small", { href: url(`/quests/${run.quest_id}/download`, { path: file, own: true }) }, t("brief")),
      run.state === "running" && steer("stop"),
      HELD.includes(run.state) && steer("resume")),
    problem(run.error),
    run.decision && h("p.reason.good.plain", run.decision),
    notes.map((note) => h("small", note)));
}

export default async function runPage(signal, number) {
  const [top, asked, rounds, output] = [h("div"), h("div.stack.tight"), h("div.stack"), h("div.beside")];
  let shown, chosen;

  function draw() {
    const { run, nodes, members, file, notes } = shown;
    const total = (key) => nodes.reduce((sum, node) => sum + node[key], 0);
    const node = nodes.find(({ id }) => id === chosen) ?? nodes.findLast((each) => each.output && each.member) ?? nodes[0];
    const numbers = [...new Set(nodes.map((each) => each.round))];
    const round = ([number, title]) =>
      h("div.stack.tight", title && h("h2", title), taskGraph(nodes.filter((each) => each.round === number), node.id, choose));
    sync(top, [{ run, file, notes, tokens: total("tokens"), cost: total("cost") }], header);
    sync(rounds, numbers.map((each) => [each, numbers.length > 1 && t("round", { number: each }), nodes, node.id]), round);
    sync(output, node ? [{ node, why: members.find((seat) => seat.member === node.member && seat.role === node.role)?.why }] : [], detail);
  }

  function choose(id) {
    chosen = id;
    draw();
    output.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  await live(signal, (change) => about("run", Number(number))(change) || about("quest", shown?.run.quest_id)(change), async () => {
    shown = await get(`/council-runs/${number}`);
    const quest = await get(`/quests/${shown.run.quest_id}`);
    sync(asked, quest.questions.filter(({ id }) => shown.nodes.some((node) => node.question_id === id)), (each) => question(quest.id, each));
    draw();
  });
  return h("div.page", top, asked, h("div.run", rounds, output));
}
