// The connectors' state, the strangers who ask to be admitted, and the people who are.

import { get, post } from "../lib/api.js";
import { h, sync } from "../lib/dom.js";
import { ago } from "../lib/format.js";
import { field, line, toggle } from "../lib/forms.js";
import { t, term } from "../lib/language.js";
import { about, live } from "../lib/live.js";
import { badge, chip, confirmed, dialog, facts, heading, section, toast, toneOf } from "../lib/widgets.js";
import { logIn } from "../parts/login.js";

function connector({ name, condition, detail, last_contact, has_login }) {
  const contact = condition !== "connected" && last_contact && facts([t("lastContact"), " ", ago(last_contact)]);
  return h(`article.card.stack.tight.${condition ? "" : "off"}`,
    h("div.row.spread", h("h2", term("connector", name)), badge(condition, term("condition", condition ?? "off"))),
    detail && h(`p.reason.${toneOf(condition)}`, detail),
    contact,
    !condition && !has_login && h("small", t("setUpHint")),
    has_login && h("div.row", h("button.small", { onclick: () => logIn(name) }, t("logIn"))));
}

export default async function connectorsPage(signal) {
  const [cards, waiting, people] = [h("div.cards.narrow"), h("div.list"), h("div.list")];
  const nobody = h("p.faint", t("noPairings"));
  const act = async (path, body) => (toast((await post(path, body)).result), refresh());

  function admit({ code, name }) {
    const draft = { name, owner: false };
    const named = line(draft, "name", { required: true });
    const submit = () => act("/pair", draft.owner ? { code, owner: true } : { code, name: draft.name });
    dialog(t("admit"), [
      h("p", t("checkCode", { code })),
      field(t("name"), named, t("sameName")),
      toggle(draft, "owner", t("isMe"), (isOwn) => (named.disabled = isOwn)),
    ], { label: t("admit"), submit });
  }

  const stranger = (each) =>
    h("div.item",
      h("div.grow", h("b", each.name || t("nameless")), facts(term("connector", each.connector), each.account, h("code", each.code))),
      h("button.small.primary", { onclick: () => admit(each) }, t("admit")));
  const shutOut = (name) => confirmed(t("sureShutOut", { name }), t("shutOut"), () => act("/unpair", { name }));
  const person = ({ name, is_owner, accounts }) =>
    h("div.item",
      h("div.grow", h("b", is_owner ? t("you") : name), facts(...accounts.filter((each) => !each.startsWith("web:")))),
      is_owner ? chip(t("owner"), "good") : h("button.small", { onclick: () => shutOut(name) }, t("shutOut")));

  const refresh = await live(signal, about("connectors"), async () => {
    const [known, strangers, admitted] = await Promise.all(["/connectors", "/pairings", "/people"].map((path) => get(path)));
    sync(cards, known.items, connector);
    sync(waiting, strangers.items, stranger);
    sync(people, admitted.items, person);
    nobody.hidden = strangers.items.length > 0;
  });
  return h("div.page", heading(t("nav.connectors")), cards, section(t("pairings")), nobody, waiting, section(t("people")), people);
}
