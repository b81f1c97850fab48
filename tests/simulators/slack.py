"""Slack's Web API and Socket Mode, for an app that was made from our manifest."""

import asyncio
import contextlib
import html
import itertools
import json
import mimetypes
import re
import time
from collections import Counter, defaultdict, deque

from aiohttp import web

from connectors.slack.setup import MANIFEST
from tests.simulators.server import Phone, Platform, Shown

APP_TOKEN, BOT_TOKEN, BOT = "xapp-1-loopback-only", "xoxb-loopback-only", "UBOT"
NEEDS = {
    "chat": "chat:write",
    "conversations.open": "im:write",
    "files.info": "files:read",
    "files": "files:write",
}
KINDS = {"im": "im", "mpim": "mpim", "public_channel": "channels", "private_channel": "groups"}
EMOJI = {"rocket": "🚀", "100": "💯", "a": "🅰️"}
FORM_ONLY = (
    *("files.info", "files.getUploadURLExternal"),
    *("conversations.replies", "users.conversations"),
)
IN_A_CHANNEL = ("chat.", "conversations.history", "conversations.replies")
PAGE = 20  # Slack may give fewer than were asked for.


class ApiError(Exception):
    def __init__(self, error, status=200, **more):
        self.body, self.status = {"ok": False, "error": error} | more, status


def as_sent(text):
    """Slack escapes three characters, names emoji, and links whatever looks like an address."""

    def link(found):
        if "://" not in found[0]:
            return f"<{'mailto:' if '@' in found[0] else 'http://'}{found[0]}|{found[0]}>"
        label = f"|{found[0][:40]}[…]{found[0][-20:]}" if len(found[0]) > 100 else ""
        return f"<{found[0]}{label}>"

    for name, character in EMOJI.items():
        text = text.replace(character, f":{name}:")
    addresses = r"https?://[^\s`']+|\b(?:\w+@)?\w+\.(?:py|sh|com)\b"
    return re.sub(addresses, link, html.escape(text, quote=False)).replace(
        "@questgate", f"<@{BOT}>"
    )


def emoji_blocks(text):
    """Of a person's blocks, only the emoji, for `text` has all the rest."""
    elements = [
        {"type": "emoji", "name": name, "unicode": "-".join(f"{ord(c):x}" for c in character)}
        for name, character in EMOJI.items()
        if f":{name}:" in text
    ]
    section = {"type": "rich_text_section", "elements": elements}
    return [{"type": "rich_text", "elements": [section]}]


def kind_of(channel):
    return {"D": "im", "G": "private_channel"}.get(channel[0], "public_channel")


def read_blocks(blocks):
    """The text, buttons and footnote that blocks show. Raises for those that Slack refuses."""
    texts, buttons, footnote, flaws = [], {}, "", [len(blocks) > 50]
    for block in blocks:
        elements = block["elements"]
        flaws.append(not elements)
        if block["type"] == "rich_text":
            for section in elements:
                flaws.append(section["type"] not in ("rich_text_section", "rich_text_preformatted"))
                for each in section["elements"]:
                    flaws.append(not each["text"] or (each["type"] == "link") != ("url" in each))
                    flaws.append({*each.get("style", ())} - {"bold", "italic", "strike", "code"})
                    texts.append(each["text"])
        elif block["type"] == "actions":
            buttons = {each["text"]["text"]: each["value"] for each in elements}
            flaws.append(not len({each["action_id"] for each in elements}) == len(elements) <= 25)
            flaws += [not 0 < len(label) <= 75 or len(v) > 2000 for label, v in buttons.items()]
        else:
            footnote = elements[0]["text"]
    if any(flaws):
        raise ApiError("invalid_blocks")
    if len("".join(texts)) > 13_000:
        raise ApiError("msg_blocks_too_long")
    return "".join(texts), buttons, footnote


class SlackPhone(Phone):
    def __init__(self, platform, account, group, thread):
        self._platform, self._group, self._thread = platform, group, thread
        self.channel = group or f"D{account}"
        super().__init__(account, platform.chats[self.channel, thread])

    @property
    def previews(self):
        return self._platform.drafts[self.channel]

    @property
    def draft(self):
        history = self._platform.history[self.channel]
        return next((read_blocks(m["blocks"])[0] for m in history if _is_preview(m)), None)

    def says(self, text, reply_to=None, **fields):
        """Slack's client keeps a leading slash for itself, so a person types `!`."""
        text = as_sent(re.sub(r"^/(?=\w+(\s|$))", "!", text))
        fields |= {"blocks": emoji_blocks(text)}
        if reply_to:
            return self.sends(text, thread_ts=reply_to.id, **fields)
        return self.sends(f"<@{BOT}> {text}" if self._group else text, **fields)

    def sends(self, text, **fields):
        """Any message, as it is. In a channel, this addresses nobody."""
        message = {"user": self.account, "text": text, "thread_ts": self._thread} | fields
        return self._platform.write(self.channel, message)

    def sends_file(self, name, data, kind="file", caption="", **fields):
        file = self._platform.store(name, data) | fields
        file |= {"subtype": "slack_audio"} if kind == "voice" else {}
        return self.says(caption, subtype="file_share", files=[file])

    def forwards(self, author, text, comment=""):
        """An app's message without text has only a fallback."""
        share = {"is_share": True, "is_msg_unfurl": True, "author_name": author}
        share |= {"text": as_sent(text), "fallback": f"[May 4th] {author}: {text or 'An alert'}"}
        return self.says(comment, attachments=[share])

    def edits(self, message, text):
        old, ts = dict(message), self._platform.stamp()
        message |= {"text": as_sent(text), "edited": {"user": self.account, "ts": ts}}
        change = {"subtype": "message_changed", "message": message, "previous_message": old}
        self._platform.announce(self.channel, change | {"type": "message", "ts": ts})

    def commands(self, text):
        assert MANIFEST["features"]["slash_commands"][0]["command"] == "/questgate"
        payload = {"command": "/questgate", "text": as_sent(text), "user_id": self.account}
        payload |= {"channel_id": self.channel, "trigger_id": self._platform.stamp()}
        self._platform.push("slash_commands", payload)

    def taps(self, message, label):
        value = next(value for text, value in message.buttons.items() if label in text)
        action = {"type": "button", "value": value, "action_ts": self._platform.stamp()}
        under = self._platform.find(self.channel, message.id)
        press = {"type": "block_actions", "user": {"id": self.account}, "actions": [action]}
        self._platform.push(
            "interactive", press | {"channel": {"id": self.channel}, "message": under}
        )


def _needs(method, given):
    if method == "users.conversations":
        return [f"{KINDS[kind]}:read" for kind in given.get("types", "public_channel").split(",")]
    if method in ("conversations.history", "conversations.replies"):
        return [f"{KINDS[kind_of(given.get('channel', 'C'))]}:history"]
    return filter(None, [NEEDS.get(method) or NEEDS.get(method.partition(".")[0])])


def _is_preview(message):
    return message.get("metadata", {}).get("event_type") == "questgate_preview"


class Slack(Platform):
    name = "slack"

    def __init__(self, flood_control=False):
        super().__init__()
        self.flood_control = flood_control
        self.scopes = list(MANIFEST["oauth_config"]["scopes"]["bot"])
        self.history = defaultdict(list)  # By channel, with the replies in its threads.
        self.chats = defaultdict(list)  # What the bot has shown, by (channel, thread).
        self.drafts = defaultdict(list)  # Every frame of a preview.
        self.closed = {}  # By channel: the error that a post gets.
        self.files, self.calls = {}, Counter()
        self.faults = defaultdict(deque)  # By method: errors, or async hooks, for the next calls.
        self.unacknowledged = {}
        self.scan_seconds = 0.05  # From a file's completed upload to its message.
        self._ids, self._tickets, self._uploads = itertools.count(1), set(), {}
        self._time, self._last = 0, None
        self._outgoing = self._connection = None
        self._sent_at = defaultdict(float)

    def has_backlog(self):
        return bool(self.unacknowledged)

    def account(self, number):
        return f"U{number:08d}"

    def phone(self, account, group=None, thread=""):
        return SlackPhone(self, account, group, thread)

    def settings(self):
        tokens = {"app_token": APP_TOKEN, "bot_token": BOT_TOKEN}
        return tokens | {"base_url": f"{self.url}/api", "rate_limit": self.flood_control}

    def routes(self):
        return [
            web.route("*", "/api/{method}", self._handle),
            web.get("/websocket", self._socket),
            web.post("/upload/{id}", self._upload),
            web.get("/files-pri/{id}", self._download),
        ]

    def stamp(self):
        self._time = max(self._time + 1, int(time.time() * 1e6))
        return f"{self._time // 10**6}.{self._time % 10**6:06d}"

    def find(self, channel, ts, error="message_not_found"):
        if found := next((m for m in self.history[channel] if m["ts"] == ts), None):
            return found
        raise ApiError(error)

    def write(self, channel, message):
        message |= {"type": "message", "ts": self.stamp()}
        if thread := message.pop("thread_ts", ""):
            parent = self.find(channel, thread, "thread_not_found")
            parent |= {"thread_ts": thread, "latest_reply": message["ts"]}
            message |= {"thread_ts": thread, "parent_user_id": parent["user"]}
        self.history[channel].append(message)
        self.announce(channel, message)  # The bot hears its own messages too.
        return message

    def announce(self, channel, event):
        payload = {"type": "event_callback", "event": event | {"channel": channel}}
        if event.get("user") != BOT:
            self._last = payload
        self.push("events_api", payload)

    def push(self, kind, payload, attempt=0):
        envelope = {"envelope_id": f"e{next(self._ids)}", "type": kind, "payload": payload}
        envelope |= {"accepts_response_payload": kind != "events_api", "retry_attempt": attempt}
        if kind == "events_api":  # Nothing else is repeated.
            self.unacknowledged[envelope["envelope_id"]] = envelope
        if self._outgoing:
            self._outgoing.put_nowait(envelope)

    def repeat_last(self):
        self.push("events_api", self._last, attempt=1)

    def give_up_repeating(self):
        """As after five minutes without an acknowledgement."""
        self.unacknowledged.clear()

    def renew_socket(self, reason="refresh_requested"):
        self._outgoing.put_nowait({"type": "disconnect", "reason": reason})

    def drop_socket(self):
        if self._connection:
            self._connection.abort()

    def store(self, name, data):
        key = f"F{next(self._ids)}"
        file = {"id": key, "name": name, "size": len(data)}
        file |= {"mimetype": mimetypes.guess_type(name)[0] or "application/octet-stream"}
        self.files[key] = file | {"url_private": f"{self.url}/files-pri/{key}"}, data
        return self.files[key][0]

    async def _socket(self, request):
        if (ticket := request.query.get("ticket")) not in self._tickets:
            raise web.HTTPUnauthorized
        self._tickets.remove(ticket)
        await (socket := web.WebSocketResponse()).prepare(request)
        self._outgoing, self._connection = (queue := asyncio.Queue()), request.transport
        queue.put_nowait({"type": "hello", "num_connections": 1})
        for envelope in self.unacknowledged.values():
            queue.put_nowait(envelope | {"retry_attempt": 1, "retry_reason": "timeout"})

        async def write():
            with contextlib.suppress(ConnectionError):
                while (frame := await queue.get()) and not self.down:
                    await socket.send_json(frame)
                await socket.close()

        writer = asyncio.create_task(write())
        try:
            async for frame in socket:
                if frame.type == web.WSMsgType.TEXT:
                    self.unacknowledged.pop(frame.json()["envelope_id"], None)
        finally:
            writer.cancel()
        return socket

    async def _upload(self, request):
        slot = self._uploads[request.match_info["id"]]
        slot["data"] = await request.read()
        return web.Response(text="OK", status=200 if len(slot["data"]) == slot["length"] else 400)

    async def _download(self, request):
        if request.headers.get("Authorization") != f"Bearer {BOT_TOKEN}":
            raise web.HTTPFound("/signin")
        return web.Response(body=self.files[request.match_info["id"]][1])

    async def _handle(self, request):
        method, is_json = request.match_info["method"], request.content_type == "application/json"
        self.calls[method] += 1
        headers = {"x-oauth-scopes": ",".join(self.scopes)}
        try:
            token = APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN
            if request.headers.get("Authorization") != f"Bearer {token}":
                raise ApiError("invalid_auth")
            if is_json and method in FORM_ONLY:
                raise ApiError("invalid_arguments")
            body = await (request.json() if is_json else request.post())
            given = {**request.query, **body}
            if lacking := [scope for scope in _needs(method, given) if scope not in self.scopes]:
                raise ApiError("missing_scope", needed=",".join(lacking))
            fault = self.faults[method].popleft() if self.faults[method] else None
            if isinstance(fault, ApiError):
                raise fault
            result = self._call(method, given)
            if fault:  # It took effect, and the caller may never learn that.
                await fault(request)
            return web.json_response({"ok": True} | result, headers=headers)
        except ApiError as error:
            self.refused.append(f"{method}: {error.body['error']}")
            headers |= {"Retry-After": "1"} if error.status == 429 else {}
            return web.json_response(error.body, status=error.status, headers=headers)

    def _call(self, method, given):
        channel = given.get("channel") or given.get("channel_id")
        if channel in self.closed:
            raise ApiError(self.closed[channel])
        if (channel or method.startswith(IN_A_CHANNEL)) and channel not in self.history:
            raise ApiError("channel_not_found")
        match method:
            case "auth.test":
                return {"user_id": BOT, "user": "questgate", "team": "The Lab", "bot_id": "B1"}
            case "apps.connections.open":
                self._tickets.add(ticket := str(next(self._ids)))
                return {"url": f"ws{self.url[4:]}/websocket?ticket={ticket}"}
            case "conversations.open":
                self.history.setdefault(channel := f"D{given['users']}", [])
                return {"channel": {"id": channel}}
            case "users.conversations":
                kinds = given.get("types", "public_channel").split(",")
                chats = [{"id": key} for key in self.history if kind_of(key) in kinds]
                return self._page("channels", chats, given)
            case "conversations.history":
                history = reversed(self.history[channel])
                return self._messages([m for m in history if "parent_user_id" not in m], given)
            case "conversations.replies":
                parent = self.find(channel, given["ts"], "thread_not_found")
                thread = [m for m in self.history[channel] if m.get("thread_ts") == parent["ts"]]
                return self._messages(thread or [parent], given)
            case "chat.postMessage":
                return {"channel": channel, "ts": self._post(channel, given)}
            case "chat.update":
                self.drafts[channel].append(read_blocks(given["blocks"])[0])
                self.find(channel, given["ts"])["blocks"] = given["blocks"]
            case "chat.delete":
                self.history[channel].remove(self.find(channel, given["ts"]))
            case "files.info":
                if given["file"] not in self.files:
                    raise ApiError("file_not_found")
                return {"file": self.files[given["file"]][0]}
            case "files.getUploadURLExternal":
                if not (length := int(given["length"])):
                    raise ApiError("missing_argument")
                key = f"F{next(self._ids)}"
                self._uploads[key] = {"name": given["filename"], "length": length}
                return {"file_id": key, "upload_url": f"{self.url}/upload/{key}"}
            case "files.completeUploadExternal":
                files = given["files"]
                (file,) = json.loads(files) if isinstance(files, str) else files
                if "data" not in (slot := self._uploads.pop(file["id"], {})):
                    raise ApiError("file_not_found")
                self.files[file["id"]] = file | {"shares": {}}, slot["data"]
                later = asyncio.get_running_loop().call_later
                later(self.scan_seconds, self._share, channel, given, file["id"], slot["name"])
                return {"files": [file]}
            case _:
                raise ApiError("unknown_method")
        return {}

    def _share(self, channel, given, key, name):
        file, data = self.files[key]
        ts = self._show(channel, given, {"files": [{"id": key}]}, file=data, name=name)
        side = "public" if kind_of(channel) == "public_channel" else "private"
        file["shares"] = {side: {channel: [{"ts": ts}]}}

    def _messages(self, messages, given):
        hidden = "" if given.get("include_all_metadata") in ("1", "true") else "metadata"
        later = [m for m in messages if float(m["ts"]) > float(given.get("oldest", 0))]
        shown = [{key: value for key, value in m.items() if key != hidden} for m in later]
        return self._page("messages", shown, given)

    def _page(self, field, items, given):
        end = (start := int(given.get("cursor", 0))) + PAGE
        cursor = str(end) if end < len(items) else ""
        return {field: items[start:end], "response_metadata": {"next_cursor": cursor}}

    def _post(self, channel, given):
        text, buttons, footnote = read_blocks(given.get("blocks", []))
        if not (text or given.get("text")):
            raise ApiError("no_text")
        assert "<" not in given.get("text", ""), "Slack would take it for a link or a mention."
        assert given.get("parse") != "full" and not given.get("link_names"), "@here would ping."
        now = time.monotonic()
        booked = max(now, self._sent_at[channel]) + 1
        if self.flood_control and booked - now > 3:
            raise ApiError("ratelimited", 429)
        self._sent_at[channel] = booked
        kept = {key: given[key] for key in ("text", "blocks", "metadata") if key in given}
        if _is_preview(kept):
            self.drafts[channel].append(text)
            return self.write(channel, kept | {"user": BOT, "bot_id": "B1"})["ts"]
        given = given | {"footnote": footnote}
        return self._show(channel, given, kept, text=text or given["text"], buttons=buttons)

    def _show(self, channel, given, message, **content):
        thread = given.get("thread_ts", "")
        ts = self.write(channel, message | {"user": BOT, "bot_id": "B1", "thread_ts": thread})["ts"]
        self.chats[channel, thread].append(shown := Shown(ts, wire=given, **content))
        self.on_message(channel.removeprefix("D"), shown)
        return ts
