// A quest's folders and files.

import { get, url } from "../lib/api.js";
import { fill, h, icon, rich } from "../lib/dom.js";
import { ago, bytes } from "../lib/format.js";
import { t } from "../lib/language.js";
import { about, live } from "../lib/live.js";
import { action, blank, facts, pages, segments } from "../lib/widgets.js";
import { isPicture } from "./conversation.js";

async function contents(base, where) {
  if (isPicture(where.path)) return h("img.preview", { src: url(`${base}/download`, where), alt: where.path });
  const node = h("div.document");
  async function read(start) {
    const part = await get(`${base}/text`, { ...where, start });
    node.querySelector("button")?.remove();
    node.append(part.text === null ? blank(t("notText", { size: bytes(part.size) })) : part.html ? rich(part.html) : h("pre", part.text));
    if (part.next) node.append(action("button.wide", t("more"), () => read(part.next)));
  }
  await read(0);
  return node;
}

export default async function documentsSide(signal, quest) {
  const base = `/quests/${quest.id}`;
  const [trail, body] = [h("div.row.trail"), h("div")];
  let [own, folder] = [false, []];

  const row = (item) =>
    h("button.item", { onclick: () => (item.is_folder ? enter([...folder, item.name]) : view(item.name)) },
      icon(item.is_folder ? "folder" : "file"), h("span.clipped.grow", item.name), facts(!item.is_folder && bytes(item.size), ago(item.changed_at)));
  const query = () => ({ own, path: folder.join("/") });
  const list = pages(h("div.list"), `${base}/files`, { query, draw: row, empty: () => blank(t("noFiles")) });
  const crumbs = () => [t("tab.documents"), ...folder].map((name, depth) => h("button.link", { onclick: () => enter(folder.slice(0, depth)) }, name));

  async function enter(names) {
    folder = names;
    await list.read({ fromTop: true });
    fill(trail, crumbs());
    fill(body, list.node);
  }

  async function view(name) {
    const where = { own, path: [...folder, name].join("/") };
    fill(body, await contents(base, where));
    fill(trail, crumbs(), h("b.grow.clipped", name), h("a", { href: url(`${base}/download`, where) }, t("download")));
  }

  await live(signal, about("quest", quest.id), list.read);
  fill(trail, crumbs());
  fill(body, list.node);
  const roots = [[false, t("workingFolder")], [true, t("ownFolder")]];
  return h("div.stack", (quest.workdir || quest.stage) && segments(roots, own, (value) => ((own = value), enter([]))), trail, body);
}
