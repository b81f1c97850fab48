"""The Telegram Bot API."""

import asyncio
import contextlib
import itertools
import json
import math
import time
from collections import Counter, defaultdict, deque

from aiohttp import web

from tests.simulators.server import Phone, Platform, Shown

TOKEN = "123456:loopback-only"
BOT = {"id": 123456, "is_bot": True, "first_name": "Questgate", "username": "quest_bot"}


class ApiError(Exception):
    def __init__(self, description, code=400, **parameters):
        self.body = {"ok": False, "error_code": code, "description": description}
        self.body |= {"parameters": parameters} if parameters else {}


def units(text):
    return len(text.encode("utf-16-le")) // 2


class TelegramPhone(Phone):
    def __init__(self, platform, account, chat, topic, language):
        super().__init__(account, platform.chats[str(chat["id"]), topic])
        self._platform, self._chat, self._topic = platform, chat, topic
        self._user = {"id": int(account), "is_bot": False, "first_name": f"User{account}"}
        self._user |= {"language_code": language}

    def says(self, text, reply_to=None, **fields):
        if reply_to:
            answered = {"message_id": int(reply_to.id), "from": BOT, "text": reply_to.text}
            fields["reply_to_message"] = answered | {"date": 0, "chat": self._chat}
        return self.sends(text=text, **fields)

    def sends_file(self, name, data, caption="", kind="document", **fields):
        file = self._platform.store(data) | {"file_name": name}
        content = [file | {"width": 1, "height": 1}] if kind == "photo" else file
        return self.sends(**{kind: content}, **({"caption": caption} if caption else {}), **fields)

    def taps(self, message, label):
        data = next(data for text, data in message.buttons.items() if label in text)
        press = {"id": str(next(self._platform.ids)), "from": self._user, "data": data}
        under = self._message() | {"message_id": int(message.id), "from": BOT}
        self._platform.push(callback_query=press | {"chat_instance": "1", "message": under})

    def sends(self, **content):
        self._platform.known.add(str(self._chat["id"]))
        return self._platform.push(message=self._message() | content)

    def _message(self):
        message = {"message_id": next(self._platform.ids), "date": int(time.time())}
        topic = {"message_thread_id": int(self._topic or 0), "is_topic_message": True}
        return message | {"chat": self._chat, "from": self._user} | (topic if self._topic else {})


class Telegram(Platform):
    name = "telegram"

    def __init__(self, flood_control=False):
        super().__init__()
        self.flood_control = flood_control
        self.ids, self.update_ids = itertools.count(1), itertools.count(1000)
        self.chats = defaultdict(list)  # By (chat, topic).
        self.known = set()  # A bot cannot open a chat.
        self.blocked = set()
        self.updates = deque()
        self.calls = Counter()
        self.faults = defaultdict(deque)  # By method: errors, or async hooks, for the next calls.
        self.menus, self.files = {}, {}
        self.webhook = None
        self._poll = asyncio.Event()
        self._sent_at = defaultdict(float)

    def account(self, number):
        return str(700_000_000 + number)

    def phone(self, account, group=None, topic="", language="en"):
        kind = "supergroup" if group else "private"
        chat = {"id": int(group or account), "type": kind}
        return TelegramPhone(self, account, chat, topic, language)

    def settings(self):
        return {"token": TOKEN, "base_url": self.url, "rate_limit": self.flood_control}

    def routes(self):
        return [
            web.route("*", "/bot{token}/{method}", self._handle),
            web.get("/file/bot{token}/files/{id}", self._download),
        ]

    def push(self, **update):
        update = {"update_id": next(self.update_ids)} | update
        self.updates.append(update)
        self._poll.set()
        return update

    def store(self, data):
        self.files[key := f"f{len(self.files)}"] = data
        return {"file_id": key, "file_unique_id": key, "file_size": len(data)}

    async def _download(self, request):
        return web.Response(body=self.files[request.match_info["id"]])

    async def _handle(self, request):
        method = request.match_info["method"]
        self.calls[method] += 1
        try:
            if request.match_info["token"] != TOKEN:
                raise ApiError("Unauthorized", 401)
            parameters = await self._parameters(request)
            fault = self.faults[method].popleft() if self.faults[method] else None
            if isinstance(fault, ApiError):
                raise fault
            if method == "getUpdates":
                result = await self._get_updates(parameters)
            else:
                result = self._call(method, parameters)
            if fault:  # It took effect, and the caller may never learn that.
                await fault(request)
            return web.json_response({"ok": True, "result": result})
        except ApiError as error:
            self.refused.append(f"{method}: {error.body['description']}")
            return web.json_response(error.body, status=error.body["error_code"])

    async def _parameters(self, request):
        if request.content_type == "application/json":
            return await request.json()
        parameters = {}
        for key, value in (await request.post()).items():
            if isinstance(value, web.FileField):
                with value.file:
                    parameters[key] = (value.filename, value.file.read())
            else:
                structured = key in ("entities", "reply_markup", "commands", "allowed_updates")
                parameters[key] = json.loads(value) if structured else value
        return parameters

    async def _get_updates(self, parameters):
        if self.webhook:
            raise ApiError("Conflict: can't use getUpdates method while webhook is active", 409)
        offset = int(parameters.get("offset") or 0)
        if self.updates and offset <= self.updates[-1]["update_id"] + 1:  # Or else it is ignored.
            self.updates = deque(u for u in self.updates if u["update_id"] >= offset)
        self._poll.set()
        self._poll = mine = asyncio.Event()
        if not self.updates:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(mine.wait(), float(parameters.get("timeout") or 0))
        if self.down:
            raise ApiError("Bad Gateway", 502)
        if self._poll is not mine:
            raise ApiError("Conflict: terminated by other getUpdates request", 409)
        return list(itertools.islice(self.updates, 100))

    def _call(self, method, parameters):
        match method:
            case "getMe":
                return BOT
            case "sendMessage":
                return self._show(parameters, text=self._checked_text(parameters))
            case "sendDocument" | "sendPhoto" | "sendVideo" | "sendAudio":
                name, data = parameters[method.removeprefix("send").lower()]
                if len(data) > (10 if method == "sendPhoto" else 50) << 20:
                    raise ApiError("Request Entity Too Large", 413)
                return self._show(parameters, file=data, name=name)
            case "getFile":
                if len(data := self.files[key := parameters["file_id"]]) > 20 << 20:
                    raise ApiError("Bad Request: file is too big")
                file = {"file_id": key, "file_unique_id": key, "file_size": len(data)}
                return file | {"file_path": f"files/{key}"}
            case "setMyCommands":
                self.menus[parameters.get("language_code", "")] = parameters["commands"]
            case "setWebhook":
                self.webhook = parameters
            case "deleteWebhook":
                self.webhook = None
                if str(parameters.get("drop_pending_updates")).lower() == "true":
                    self.updates.clear()
            case "sendChatAction" | "answerCallbackQuery" | "setMessageReaction":
                pass
            case "sendMessageDraft" | "deleteMyCommands":
                pass
            case "editMessageText":
                key, text = str(parameters["chat_id"]), self._checked_text(parameters)
                shown = next(
                    m for m in self.chats[key, ""] if m.id == str(parameters["message_id"])
                )
                shown.text = text
                self.on_message(key, shown)
                return self._as_message(key, shown)
            case _:
                raise ApiError("Not Found", 404)
        return True

    def _checked_text(self, parameters):
        text, entities = parameters["text"], parameters.get("entities", [])
        if not text.strip():
            raise ApiError("Bad Request: message text is empty")
        if units(text) > 4096:
            raise ApiError("Bad Request: message is too long")
        if len(entities) > 100 or any(e["offset"] + e["length"] > units(text) for e in entities):
            raise ApiError("Bad Request: can't parse entities")
        if sum(len(entity.get("url", "")) for entity in entities) > 9000:
            raise ApiError("Bad Request: ENTITIES_TOO_LONG")
        return text

    def _show(self, parameters, **content):
        key, topic = str(parameters["chat_id"]), str(parameters.get("message_thread_id", ""))
        if key in self.blocked:
            raise ApiError("Forbidden: bot was blocked by the user", 403)
        if key not in self.known:
            raise ApiError("Bad Request: chat not found")
        if topic and (key, topic) not in self.chats:
            raise ApiError("Bad Request: message thread not found")
        self._meter(key)
        rows = parameters.get("reply_markup", {}).get("inline_keyboard", [])
        buttons = {button["text"]: button["callback_data"] for row in rows for button in row}
        if any(len(data.encode()) > 64 for data in buttons.values()):
            raise ApiError("Bad Request: BUTTON_DATA_INVALID")
        shown = Shown(str(next(self.ids)), buttons=buttons, wire=parameters, **content)
        self.chats[key, topic].append(shown)
        self.on_message(key, shown)
        return self._as_message(key, shown)

    def _meter(self, key):
        """One message a second in a chat, with bursts of three."""
        now = time.monotonic()
        booked = max(now, self._sent_at[key]) + 1
        if self.flood_control and (wait := math.ceil(booked - now - 3)) > 0:
            raise ApiError(f"Too Many Requests: retry after {wait}", 429, retry_after=wait)
        self._sent_at[key] = booked

    def _as_message(self, key, shown):
        chat = {"id": int(key), "type": "private"}
        message = {"message_id": int(shown.id), "date": int(time.time()), "text": shown.text}
        return message | {"chat": chat, "from": BOT}
