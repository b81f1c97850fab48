// The web chat. The server says when something changed, and the page fetches what is new.

const EXAMPLE = "/run for n in 1 2 3; do echo step $n; sleep 1; done";
const WORDS = {
  empty: ["Say what you want done, or try a job:", "告诉我你想做什么，或先试试运行一个作业："],
  placeholder: ["Message, or /help", "输入消息，或 /help"],
  send: ["Send", "发送"],
  reply: ["Reply to this quest", "回复这个任务"],
  offline: ["Reconnecting…", "正在重新连接…"],
  working: ["working…", "进行中…"],
  parked: ["parked", "已挂起"],
  stopped: ["stopped", "已停止"],
  paused: ["paused", "已暂停"],
  done: ["done", "已完成"],
};

const $ = (selector) => document.querySelector(selector);
const input = $("textarea");
const shown = new Set();
let language = navigator.language.startsWith("zh") ? "zh" : "en";
let newest = 0;
let replyTo = null;
let refreshing = Promise.resolve();
let sending = Promise.resolve();

const word = (name) => WORDS[name][language === "zh" ? 1 : 0];

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function translate() {
  document.documentElement.lang = language;
  input.placeholder = input.ariaLabel = word("placeholder");
  for (const node of document.querySelectorAll("[data-says]")) node.textContent = word(node.dataset.says);
}

function aimAt(entry) {
  replyTo = entry?.id ?? null;
  $("#replying").hidden = !entry;
  $("#replying").textContent = `↩ ${entry?.quest} ✕`;
  input.focus();
}

function render(entry) {
  const item = element("li", { className: entry.kind ?? "mine" });
  if (entry.quest) {
    const label = { className: "label", title: word("reply"), onclick: () => aimAt(entry) };
    item.append(element("button", label, entry.quest));
  }
  // `html` is the server's rendering of Markdown, in which any HTML has become text.
  const body = entry.html ? { className: "rich", innerHTML: entry.html } : { className: "plain", textContent: entry.text };
  item.append(element("div", body));
  for (const { name, url } of entry.files ?? []) {
    const picture = /\.(png|jpe?g|gif|webp)$/i.test(name) ? [element("img", { src: url, alt: "" })] : [];
    item.append(element("a", { className: "file", href: url }, ...picture, name));
  }
  for (const [label, command] of entry.buttons ?? []) {
    item.append(element("button", { className: "shortcut", onclick: () => send(command) }, label));
  }
  return item;
}

async function refresh() {
  const response = await fetch(`/api/chat?since=${newest - 1}`);
  const chat = await response.json();
  const pane = $("main");
  const following = pane.scrollHeight - pane.scrollTop - pane.clientHeight < 120;
  language = chat.language ?? language;
  translate();
  for (const entry of chat.entries.filter(({ key }) => !shown.has(key))) {
    shown.add(entry.key);
    newest = Math.max(newest, entry.at);
    $("#entries").append(render(entry));
  }
  $("#empty").hidden = shown.size > 0;
  $("#quest").textContent = chat.quest ? `#${chat.quest.id} ${chat.quest.title} · ${word(chat.quest.state)}` : "";
  if (following) pane.scrollTop = pane.scrollHeight;
}

// Messages go one at a time, and each is retried under its own id until the gateway has it.
function send(text) {
  const id = crypto.getRandomValues(new Uint32Array(3)).join("-");
  const body = JSON.stringify({ id, text, language, reply_to: replyTo });
  aimAt(null);
  sending = sending.then(async () => {
    for (;;) {
      const response = await fetch("/api/chat", { method: "POST", body }).catch(() => null);
      if (response?.ok) return;
      if (response && response.status < 500) {
        input.value = text;
        return alert(await response.text());
      }
      await new Promise((wake) => setTimeout(wake, 1000));
    }
  });
}

$("form").onsubmit = (event) => {
  event.preventDefault();
  if (input.value.trim()) send(input.value);
  input.value = "";
  $("main").scrollTop = $("main").scrollHeight;
};
input.onkeydown = (event) => {
  // Enter also confirms a choice in a Chinese input method, and must not send then.
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) $("form").onsubmit(event);
};
$("#replying").onclick = () => aimAt(null);
$("#example").textContent = EXAMPLE;
$("#example").onclick = () => send(EXAMPLE);
translate();

const events = new EventSource("/api/chat/events");
events.onerror = () => ($("#offline").hidden = false);
events.onmessage = () => {
  $("#offline").hidden = true;
  refreshing = refreshing.then(refresh).catch(events.onerror);
};
