// What the editors of councils and of personas share.

import { call, get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { field, line } from "../lib/forms.js";
import { t } from "../lib/language.js";
import { backTo, confirmed, problem, toast } from "../lib/widgets.js";

const leave = () => (location.hash = "#/councils");

export function identity(draft, isNew) {
  return h("div.fields",
    field(t("name"), line(draft, "name", { required: true })),
    field(t("id"), line(draft, "id", { required: true, disabled: !isNew, autocapitalize: "none" }), isNew && t("idHint")));
}

/** `kind` is "councils" or "personas". `advance` may take a submission for itself by returning true. */
export function editor(kind, title, draft, { isNew, isOwn, advance = () => false }, content, buttons) {
  const trouble = h("div");
  const path = () => `/${kind}/${encodeURIComponent(draft.id.trim())}`;

  async function onsubmit(event) {
    event.preventDefault();
    fill(trouble);
    if (advance()) return;
    try {
      const isTaken = isNew && (await get(path()).then(() => true, (error) => error.status !== 404));
      if (isTaken) throw new Error(t("idTaken", { id: draft.id }));
      await call("PUT", path(), { body: draft });
      toast(t("saved"));
      leave();
    } catch (error) {
      fill(trouble, problem(error.message));
    }
  }

  const remove = () => confirmed(t("sureRemove", { name: draft.name }), t("delete"), () => call("DELETE", path()).then(leave));
  return h("form.page.editor", { onsubmit },
    h("div.heading", backTo("#/councils"), h("h1.grow", title), isOwn && h("button.bad", { type: "button", onclick: remove }, t("delete"))),
    content, trouble, buttons);
}
