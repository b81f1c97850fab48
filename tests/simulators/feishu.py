"""Feishu's open platform. `test_feishu_sdk.py` runs the maker's own SDK against it."""

import asyncio
import contextlib
import itertools
import json
import re
import time
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

from aiohttp import web

from connectors.feishu import frames
from tests.simulators.server import Phone, Platform, Shown

APP_ID, SECRET, BOT = "cli_a000000000000001", "loopback-only-feishu-secret", "ou_bot"
SERVICE, PIECE = 7, 4096
UPLOADED_AS = {"image": "message", "file": "stream", "audio": "opus", "media": "mp4"}
FIELDS = {  # Of the card elements that the connector has a use for.
    "markdown": {"content"},
    "div": {"text"},
    "button": {"text", "behaviors"},
}
# What events and histories give for a version 2 card.
STAND_IN = json.dumps(
    {"elements": [[{"tag": "text", "text": "请升级至最新版本客户端，以查看内容"}]]}
)


class ApiError(Exception):
    def __init__(self, code, message="refused", status=400):
        self.code, self.message, self.status = code, message, status


def need(condition, *error):
    if not condition:
        raise ApiError(*error)


@dataclass
class Chat:
    id: str
    key: str  # The person's open ID, or the group's id.
    shown: list = field(default_factory=list)
    previews: list = field(default_factory=list)  # The text of every unfinished card.
    sent_at: list = field(default_factory=list)


class FeishuPhone(Phone):
    def __init__(self, platform, account, group):
        self._platform, self._group = platform, group
        self.chat = platform.chat(group or account)
        super().__init__(account, self.chat.shown)
        self.previews = self.chat.previews

    def says(self, text, addressed=True, **where):
        """In a group this mentions the bot, unless `addressed` is false."""
        named = bool(self._group and addressed)
        return self.sends("text", {"text": "@_user_1 " * named + text}, named, **where)

    def sends_file(self, name, data, kind="file", caption="", **where):
        key = self._platform.store("image" if kind == "image" else "file", name, data)
        if kind != "image":
            kind = {"voice": "audio", "video": "media"}.get(kind, kind)
            named = {} if kind == "audio" else {"file_name": name}
            return self.sends(kind, {"file_key": key} | named, **where)
        if not caption:
            return self.sends("image", {"image_key": key}, **where)
        rows = [[{"tag": "img", "image_key": key}], [{"tag": "text", "text": caption}]]
        return self.sends("post", {"title": "", "content": rows}, **where)

    def sends(self, kind, content, named=False, reply_to=None, thread=None):
        """Returns the message's id. `reply_to` and `thread` are ids of messages."""
        platform = self._platform
        item = platform.record(self.chat, self.account, kind, json.dumps(content), reply_to, thread)
        bot = {"key": "@_user_1", "name": "questgate"}
        item["mentions"] = [bot | {"id": BOT, "id_type": "open_id"}] * named
        message = {key: value for key, value in item.items() if key.endswith(("_id", "_time"))}
        message |= {"chat_type": "group" if self._group else "p2p", "message_type": kind}
        message["content"] = STAND_IN if kind == "interactive" else item["body"]["content"]
        message["mentions"] = [bot | {"id": {"open_id": BOT}}] * named
        sender = {"sender_id": {"open_id": self.account}, "sender_type": "user"}
        if named or not self._group or platform.reads_groups:
            platform.push("im.message.receive_v1", {"sender": sender, "message": message})
        return item["message_id"]

    def taps(self, message, label):
        value = next(value for text, value in message.buttons.items() if label in text)
        event = {"operator": {"open_id": self.account}, "action": {"tag": "button", "value": value}}
        event["context"] = {"open_message_id": message.id, "open_chat_id": self.chat.id}
        self._platform.push("card.action.trigger", event)


class Feishu(Platform):
    name = "feishu"

    def __init__(self, flood_control=False):
        super().__init__()
        self.flood_control = flood_control
        self.repeats = True  # Whether an event that was not acknowledged goes to the next socket.
        self.reads_groups = True  # The permission `im:message.group_msg`.
        self.scopes = {"im:message": 1, "im:message.p2p_msg:readonly": 1}  # 2: not granted.
        self.brand = "feishu"  # Of whoever scans the code.
        self.login = deque(["authorization_pending"])  # Errors, before the app is given.
        self.faults, self.calls = defaultdict(deque), Counter()  # By call.
        self.tokens, self.items, self.unacknowledged = {}, {}, {}
        self.unfinished = set()  # The ids of the cards that still show a preview.
        self.uploads = {}  # The form that came with each file, by its key.
        self.pings = 0
        self._ids, self._chats, self._files, self._uuids = itertools.count(1), {}, {}, {}
        self._clock, self._last, self._live = 0, None, None

    def account(self, number):
        return f"ou_{number:032x}"

    def phone(self, account, group=None):
        return FeishuPhone(self, account, group)

    def settings(self):
        table = {"app_id": APP_ID, "secret": SECRET, "base_url": self.url}
        return table | {"rate_limit": self.flood_control}

    def has_backlog(self):
        return bool(self.unacknowledged)

    def routes(self):
        api, im = self._api, "/open-apis/im/v1"
        return [
            web.post("/open-apis/auth/v3/tenant_access_token/internal", api(self._token, False)),
            web.post("/callback/ws/endpoint", api(self._endpoint, False)),
            web.post("/oauth/v1/app/registration", self._register),
            web.get("/websocket", self._socket),
            web.get("/open-apis/bot/v3/info", api(self._bot)),
            web.get("/open-apis/application/v6/scopes", api(self._scopes)),
            web.get(f"{im}/messages", api(self._list)),
            web.post(f"{im}/messages", api(self._send)),
            web.post(f"{im}/messages/{{id}}/reply", api(self._send)),
            web.get(f"{im}/messages/{{id}}", api(self._get)),
            web.patch(f"{im}/messages/{{id}}", api(self._edit)),
            web.delete(f"{im}/messages/{{id}}", api(self._recall)),
            web.get(f"{im}/messages/{{id}}/resources/{{key}}", api(self._download)),
            web.post(f"{im}/{{kind:image|file}}s", api(self._upload)),
        ]

    # What a test can make happen.

    @property
    def down(self):
        return vars(self).get("down", False)

    @down.setter
    def down(self, down):
        vars(self)["down"] = down
        if down:
            self.drop_socket()

    @property
    def connected(self):
        return self._live is not None

    def drop_socket(self):
        if self._live and self._live[0].transport:
            self._live[0].transport.abort()
        self._live = None

    def push(self, kind, event):
        header = {"event_id": f"ev{next(self._ids)}", "event_type": kind, "app_id": APP_ID}
        self._last = json.dumps({"schema": "2.0", "header": header, "event": event}).encode()
        self.repeat_last()

    def repeat_last(self):
        self.unacknowledged[key := str(next(self._ids))] = self._last
        self._offer(key)

    def send_frame(self, data):
        if self._live:
            self._live[1].put_nowait(data)

    def recall(self, message_id):
        self.items[message_id] |= {
            "deleted": True,
            "body": {"content": "This message was recalled"},
        }

    def chat(self, key):
        name = key if key.startswith("oc_") else f"oc_{key}"
        return self._chats.setdefault(name, Chat(name, key))

    def store(self, kind, name, data):
        self._files[key := f"{kind}_v3_{next(self._ids)}"] = name, data
        return key

    def record(self, chat, sender, kind, content, reply_to=None, thread=None):
        self._clock = max(self._clock + 1, int(time.time() * 1000))
        item = {"message_id": f"om_{next(self._ids)}", "chat_id": chat.id, "msg_type": kind}
        item |= {"create_time": str(self._clock), "deleted": False, "body": {"content": content}}
        item["sender"] = {"id": sender, "sender_type": "app" if sender == APP_ID else "user"}
        if parent := thread or reply_to:
            item |= {"parent_id": parent, "root_id": self.items[parent].get("root_id", parent)}
        if thread:
            item["thread_id"] = self.items[thread]["thread_id"] = f"omt_{thread}"
        self.items[item["message_id"]] = item
        return item

    # The long connection.

    def _offer(self, key):
        payload = self.unacknowledged[key]
        pieces = [payload[at : at + PIECE] for at in range(0, len(payload), PIECE)]
        headers = {"type": "event", "message_id": key, "trace_id": key, "sum": str(len(pieces))}
        for number, piece in reversed(list(enumerate(pieces))):
            self.send_frame(frames.encode(frames.DATA, SERVICE, piece, seq=str(number), **headers))

    async def _socket(self, request):
        await (socket := web.WebSocketResponse()).prepare(request)
        self.drop_socket()
        live = self._live = request, asyncio.Queue()
        if not self.repeats:
            self.unacknowledged.clear()
        for key in self.unacknowledged:
            self._offer(key)

        async def write():
            with contextlib.suppress(ConnectionError):
                while True:
                    await socket.send_bytes(await live[1].get())

        writer = asyncio.create_task(write())
        try:
            async for message in socket:
                if isinstance(message.data, bytes):
                    self._hear(frames.Frame.FromString(message.data))
        finally:
            writer.cancel()
            if self._live is live:
                self._live = None
        return socket

    def _hear(self, frame):
        headers = frames.headers_of(frame)
        if frame.service != SERVICE or not all(map(frame.HasField, ("SeqID", "LogID", "method"))):
            self.refused.append("a frame lacks a required field")
        elif headers["type"] == "ping":
            self.pings += 1
            self.send_frame(frames.encode(frames.CONTROL, SERVICE, type="pong"))
        elif json.loads(frame.payload)["code"] == 200:
            self.unacknowledged.pop(headers["message_id"], None)

    # The HTTP API.

    def _api(self, handler, needs_token=True):
        name = handler.__name__.lstrip("_")

        async def handle(request):
            self.calls[name] += 1
            try:
                token = request.headers.get("Authorization", "").removeprefix("Bearer ")
                need(not needs_token or self.tokens.get(token, 0) > time.time(), 99991663)
                fault = self.faults[name].popleft() if self.faults[name] else None
                if isinstance(fault, ApiError):
                    raise fault
                answer = await handler(request)
            except ApiError as error:
                if error.code != 99991663:
                    self.refused.append(f"{name}: {error.code} {error.message}")
                body = {"code": error.code, "msg": error.message}
                return web.json_response(body, status=error.status)
            if fault == "lose the answer":
                return web.Response(status=504, text="<html>")
            if isinstance(answer, bytes):
                return web.Response(body=answer, headers={"Content-Disposition": "attachment"})
            return web.json_response({"code": 0, "msg": "success"} | answer)

        return handle

    async def _token(self, request):
        given = await request.json()
        need((given["app_id"], given["app_secret"]) == (APP_ID, SECRET), 10014, "invalid", 200)
        self.tokens[token := f"t-loopback-{next(self._ids):020}"] = time.time() + 7200
        return {"tenant_access_token": token, "expire": 7200}

    async def _endpoint(self, request):
        given = await request.json()
        need((given["AppID"], given["AppSecret"]) == (APP_ID, SECRET), 514, "auth failed", 200)
        url = f"ws{self.url[4:]}/websocket?device_id=1&service_id={SERVICE}"
        timings = {"ReconnectCount": -1, "ReconnectInterval": 120, "ReconnectNonce": 30}
        return {"data": {"URL": url, "ClientConfig": timings | {"PingInterval": 120}}}

    async def _register(self, request):
        form = await request.post()
        if form["action"] == "init":
            return web.json_response({"supported_auth_methods": ["client_secret"]})
        if form["action"] == "begin":
            assert (form["archetype"], form["auth_method"]) == ("PersonalAgent", "client_secret")
            page = {"verification_uri_complete": f"{self.url}/page/launcher?user_code=AB"}
            return web.json_response(page | {"device_code": "d", "interval": 0, "expires_in": 600})
        assert form["device_code"] == "d"
        user = {"open_id": self.account(0), "tenant_brand": self.brand}
        if self.login:
            known = {"user_info": user} if self.brand == "lark" else {}
            return web.json_response({"error": self.login.popleft()} | known, status=400)
        return web.json_response({"client_id": APP_ID, "client_secret": SECRET, "user_info": user})

    async def _bot(self, _):
        return {"bot": {"activate_status": 2, "app_name": "questgate", "open_id": BOT}}

    async def _scopes(self, _):
        scopes = [{"scope_name": name, "grant_status": n} for name, n in self.scopes.items()]
        return {"data": {"scopes": scopes}}

    async def _list(self, request):
        query = request.query
        container, size = query["container_id"], int(query.get("page_size", 20))
        need(size <= 50, 230001)
        if query["container_id_type"] == "thread":
            items = [i for i in self.items.values() if i.get("thread_id") == container]
        else:
            items = [i for i in self.items.values() if i["chat_id"] == container]
            items = [i for i in items if not ("thread_id" in i and "root_id" in i)]
        need(self.reads_groups or all(i["chat_id"].startswith("oc_ou_") for i in items), 230027)
        if query.get("sort_type") == "ByCreateTimeDesc":
            items.reverse()
        start = [i["message_id"] for i in items].index(t) if (t := query.get("page_token")) else 0
        rest = items[start + size :]
        page = {"items": items[start : start + size], "has_more": bool(rest)}
        return {"data": page | ({"page_token": rest[0]["message_id"]} if rest else {})}

    def _item(self, request):
        need(item := self.items.get(request.match_info["id"]), 230001)
        need(not item["deleted"], 230011, "The message is recalled.")
        return item

    async def _get(self, request):
        item = self._item(request)
        inside = [i for i in self.items.values() if i.get("upper_message_id") == item["message_id"]]
        items = [item, *inside]
        if request.query.get("card_msg_content_type") != "user_card_content":
            stand_in = {"body": {"content": STAND_IN}}
            items = [i | stand_in if i["msg_type"] == "interactive" else i for i in items]
        return {"data": {"items": items}}

    async def _send(self, request):
        body, thread, now = await _limited(request), None, time.time()
        if "id" in request.match_info:
            parent = self._item(request)
            chat = self._chats[parent["chat_id"]]
            thread = parent["message_id"] if body.get("reply_in_thread") else None
        else:
            prefix = {"open_id": "ou_", "chat_id": "oc_"}[request.query["receive_id_type"]]
            need(body["receive_id"].startswith(prefix), 230001, "invalid receive_id")
            chat = self.chat(body["receive_id"])
        need(len(uuid := body.get("uuid", "")) <= 50, 230001, "uuid is too long")
        if uuid in self._uuids and now - self._uuids[uuid][0] < 3600:
            return {"data": self._uuids[uuid][1]}
        shown, is_unfinished = self._render(body["msg_type"], body["content"])
        if self.flood_control:
            chat.sent_at = [at for at in chat.sent_at if now - at < 1]
            need(len(chat.sent_at) < 5, 230020, "frequency limit")
            chat.sent_at.append(now)
        item = self.record(chat, APP_ID, body["msg_type"], body["content"], thread=thread)
        if uuid:
            self._uuids[uuid] = now, item
        self._show(item, shown, is_unfinished)
        return {"data": item}

    async def _edit(self, request):
        content, item = (await _limited(request))["content"], self._item(request)
        need(item["msg_type"] == "interactive", 230001, "not a card")
        for version in (item["body"]["content"], content):
            need(json.loads(version)["config"].get("update_multi"), 230001, "not shared")
        shown, is_unfinished = self._render("interactive", content)
        if content != item["body"]["content"]:
            item["body"]["content"] = content
            self._show(item, shown, is_unfinished)
        return {"data": {}}

    async def _recall(self, request):
        self.recall(self._item(request)["message_id"])
        self.unfinished.discard(request.match_info["id"])
        return {"data": {}}

    async def _upload(self, request):
        parts = {part.name: bytes(await part.read()) async for part in await request.multipart()}
        data = parts.pop(kind := request.match_info["kind"])
        form = {name: value.decode() for name, value in parts.items()}
        need(0 < len(data) <= (10 if kind == "image" else 30) << 20, 234006, "bad size")
        types = ("message",) if kind == "image" else ("stream", "opus", "mp4")
        need(form[f"{kind}_type"] in types and (kind == "image" or form["file_name"]), 234001)
        need(kind == "file" or data.startswith((b"\x89PNG", b"\xff\xd8")), 234011, "no picture")
        self.uploads[key := self.store(kind, form.get("file_name", ""), data)] = form
        return {"data": {f"{kind}_key": key}}

    async def _download(self, request):
        key, item = request.match_info["key"], self._item(request)
        is_wrapped = item["msg_type"] in ("merge_forward", "interactive")
        need(not is_wrapped and "upper_message_id" not in item, 234043, "Unsupported message type.")
        need(key in item["body"]["content"], 234003, "File not in message.")
        need(key.startswith(request.query["type"]), 234001)
        return self._files[key][1]

    def _show(self, item, shown, is_unfinished):
        chat, shown.id, shown.wire = self._chats[item["chat_id"]], item["message_id"], item
        if is_unfinished:
            self.unfinished.add(shown.id)
            chat.previews.append(shown.text)
        else:
            self.unfinished.discard(shown.id)
            chat.shown.append(shown)
            self.on_message(chat.key, shown)

    def _render(self, kind, content):
        """What a phone shows of a message, and whether that is a preview."""
        need(isinstance(content, str), 230001, "content is not a string")
        content = json.loads(content)
        if kind in UPLOADED_AS:
            resource = "image" if kind == "image" else "file"
            need(form := self.uploads.get(key := content[f"{resource}_key"]), 230001, "no such key")
            need(form[f"{resource}_type"] == UPLOADED_AS[kind], 230055, "the types do not match")
            name, data = self._files[key]
            return Shown("", file=data, name=name), False
        if kind == "post":
            rows = content["zh_cn"]["content"]
            return Shown("", "\n".join("".join(e["text"] for e in row) for row in rows)), False
        need(kind == "interactive" and content["schema"] == "2.0", 230001, "unknown type")
        need(len(elements := content["body"]["elements"]) <= 200, 230099, "too many elements")
        need(content["config"].get("update_multi", True), 230099, "version 2 is always shared")
        texts, buttons = [], {}
        for element in elements:
            _check_element(element)
            if element["tag"] == "button":
                buttons[element["text"]["content"]] = element["behaviors"][0]["value"]
            elif element["tag"] == "markdown":
                texts.append(element["content"])
            else:
                texts.append(element["text"]["content"])
        is_unfinished = elements[-1].get("element_id") == "unfinished"
        return Shown("", "\n".join(texts), buttons=buttons), is_unfinished


def _check_element(element):
    tag, bad_card = element["tag"], 230099
    need(element.keys() - {"tag", "element_id"} == FIELDS.get(tag), bad_card, "unknown property")
    need(re.fullmatch(r"[A-Za-z]\w{0,19}", element.get("element_id", "a")), bad_card, "bad id")
    if tag == "markdown":
        prose = re.sub(r"(`+).*?\1", "", element["content"], flags=re.DOTALL)
        need(not re.search(r"<at\b|!\[.*\]\(", prose), bad_card, "a bad mention or picture")
        need(len(re.findall(r"(?m)^\|[-:| ]+$", prose)) <= 4, bad_card, "too many tables")
        return
    need(element["text"]["tag"] == "plain_text", bad_card, "bad text")
    if tag == "button":
        (action,) = element["behaviors"]
        need(len(element["text"]["content"]) <= 100, bad_card, "the label is too long")
        need(action["type"] == "callback" and isinstance(action["value"], dict), bad_card)


async def _limited(request):
    need(request.content_type == "application/json", 230001, "not JSON")
    need(len(await request.read()) <= 30_000, 230025, "too long")
    return await request.json()
