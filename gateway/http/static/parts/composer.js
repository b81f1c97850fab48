// The box in which a message is written, with its files and a list of commands.

import { get } from "../lib/api.js";
import { fill, h, icon } from "../lib/dom.js";
import { bytes } from "../lib/format.js";
import { t } from "../lib/language.js";
import { tool } from "../lib/widgets.js";

const MOST_BYTES = 50 * 2 ** 20;
const SLOW_MILLISECONDS = 400;
let underWay = 0;

// A message that waits for the gateway lives only in this tab.
addEventListener("beforeunload", (event) => underWay && event.preventDefault());

function encoded(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, content: reader.result.split(",").at(-1) });
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

/** `send` is given the request's body. A draft is kept under `name` while the tab lives. */
export function composer(name, send) {
  let files = [];
  let commands = null;
  const tray = h("div.row.tray");
  const unsent = h("div.unsent");
  const hints = h("div.hints");
  const input = h("textarea", { rows: 1, value: sessionStorage[name] ?? "", placeholder: t("write"), "aria-label": t("write") });
  const picker = h("input", { type: "file", multiple: true, hidden: true });

  function hold(chosen) {
    files = chosen;
    fill(tray, files.map((file) =>
      h("button.chip", { type: "button", title: t("remove"), onclick: () => hold(files.filter((each) => each !== file)) },
        `${file.name} · ${bytes(file.size)}`, icon("close"))));
  }

  function write(text) {
    input.value = sessionStorage[name] = text;
    suggest();
  }

  async function suggest() {
    if (/^\/\w*$/.test(input.value)) commands ??= (await get("/me")).commands;
    const matching = input.value && commands?.filter((each) => `/${each.name}`.startsWith(input.value));
    fill(hints, (matching || []).map((each) =>
      h("button", { type: "button", onclick: () => (write(`/${each.name} `), input.focus()) },
        h("code", `/${each.name} ${each.usage}`), h("span", each.summary))));
  }

  async function onsubmit(event) {
    event.preventDefault();
    const [text, sent] = [input.value, files];
    if (!text.trim() && !sent.length) return;
    if (sent.reduce((sum, file) => sum + file.size, 0) > MOST_BYTES) throw new Error(t("tooLarge", { limit: bytes(MOST_BYTES) }));
    write("");
    hold([]);
    const note = h("small.clipped", t("sending", { what: text || sent[0].name }));
    const noting = setTimeout(() => unsent.append(note), SLOW_MILLISECONDS);
    underWay++;
    try {
      await send({ text, files: await Promise.all(sent.map(encoded)) });
    } catch (error) {
      write([text, input.value].filter(Boolean).join("\n"));
      hold([...sent, ...files]);
      throw error;
    } finally {
      underWay--;
      clearTimeout(noting);
      note.remove();
    }
  }

  function take(event, given) {
    if (!given.length) return;
    event.preventDefault();
    hold([...files, ...given]);
  }

  input.oninput = () => write(input.value);
  input.onpaste = (event) => event.clipboardData.getData("text") || take(event, event.clipboardData.files);
  input.onkeydown = (event) => {
    // Enter also confirms a choice in a Chinese input method, and on a phone it starts a line.
    const isComposing = event.isComposing || event.keyCode === 229;
    if (event.key === "Enter" && !event.shiftKey && !isComposing && !matchMedia("(pointer: coarse)").matches) onsubmit(event);
    if (event.key === "Escape") fill(hints);
    if (event.key === "Tab" && !event.shiftKey && hints.firstChild) {
      event.preventDefault();
      hints.firstChild.click();
    }
  };
  picker.onchange = (event) => (take(event, picker.files), (picker.value = ""));
  const dropping = { ondragover: (event) => event.preventDefault(), ondrop: (event) => take(event, event.dataTransfer.files) };
  return h("form.composer", { onsubmit, ...dropping }, hints, unsent, tray,
    h("div.box",
      tool("attach", t("attach"), () => picker.click()),
      picker, input,
      h("button.primary", { "aria-label": t("send"), title: t("send") }, icon("send"))));
}
