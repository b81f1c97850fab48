"""The simulator, and the connector's frames, against Feishu's own SDK."""

import asyncio
import json
import sys
from urllib.parse import parse_qs, urlsplit

import pytest

from connectors.feishu import login
from tests.simulators.feishu import APP_ID, SECRET, Feishu
from tests.simulators.server import until

# It runs apart, since the SDK binds an event loop when it is imported, and then blocks in it.
PROGRAM = """
import io, json, sys
import lark_oapi as lark
from lark_oapi.api.application.v6 import ListScopeRequest
from lark_oapi.api.im import v1 as im

url, needs = sys.argv[1], json.loads(sys.argv[2])
def tell(*values):
    print(json.dumps(values), flush=True)
def build(name, **fields):
    builder = getattr(im, name).builder()
    for key, value in fields.items():
        getattr(builder, key)(value)
    return builder.build()
def call(method, name, body=None, **fields):
    if body:
        fields["request_body"] = build(name + "RequestBody", **body)
    response = method(build(name + "Request", **fields))
    assert response.success(), (name, response.code, response.msg)
    return response

app = lark.register_app(lambda code: tell(code["url"]), domain=url, lark_domain=url, addons=needs)
keys, person = (app["client_id"], app["client_secret"]), app["user_info"]["open_id"]
tell(*keys)
client = lark.Client.builder().app_id(keys[0]).app_secret(keys[1]).domain(url).build()
api = client.im.v1
card = lambda text: json.dumps({"schema": "2.0", "config": {"update_multi": True},
                                "body": {"elements": [{"tag": "markdown", "content": text}]}})
body = dict(receive_id=person, msg_type="interactive", content=card("One"), uuid="u")
for _ in range(2):
    sent = call(api.message.create, "CreateMessage", body, receive_id_type="open_id").data
call(api.message.patch, "PatchMessage", dict(content=card("Two")), message_id=sent.message_id)
call(api.image.create, "CreateImage", dict(image_type="message", image=io.BytesIO(b"\\x89PNG")))
body = dict(file_type="stream", file_name="a.csv", file=io.BytesIO(b"1,2"))
key = call(api.file.create, "CreateFile", body).data.file_key
body = dict(msg_type="file", content=json.dumps({"file_key": key}), reply_in_thread=True)
reply = call(api.message.reply, "ReplyMessage", body, message_id=sent.message_id).data
got = call(api.message_resource.get, "GetMessageResource",
           message_id=reply.message_id, file_key=key, type="file")
page = call(api.message.list, "ListMessage", container_id_type="thread",
            container_id=reply.thread_id, sort_type="ByCreateTimeDesc").data
first = call(api.message.get, "GetMessage", message_id=sent.message_id,
             card_msg_content_type="user_card_content").data.items[0]
call(api.message.delete, "DeleteMessage", message_id=reply.message_id)
tell(got.file.read().decode(), [item.msg_type for item in page.items], first.sender.sender_type)

body = dict(file_type="opus", file_name="a.opus", duration=2000, file=io.BytesIO(b"OggS"))
key = call(api.file.create, "CreateFile", body).data.file_key
body = dict(receive_id=person, msg_type="audio", content=json.dumps({"file_key": key}))
call(api.message.create, "CreateMessage", body, receive_id_type="open_id")
scopes = client.application.v6.scope.list(ListScopeRequest.builder().build()).data.scopes
tell(scopes[0].scope_name, scopes[0].grant_status, json.loads(first.body.content)["schema"])

def heard(data):
    message = data.event.message
    tell(data.event.sender.sender_id.open_id, message.chat_type,
         message.mentions[0].id.open_id, json.loads(message.content)["text"])
def pressed(data):
    tell(data.event.operator.open_id, data.event.context.open_chat_id, data.event.action.value)
handler = (lark.EventDispatcherHandler.builder("", "").register_p2_im_message_receive_v1(heard)
           .register_p2_card_action_trigger(pressed).build())
lark.ws.Client(*keys, lark.LogLevel.CRITICAL, handler, url).start()
"""


@pytest.mark.timeout(300)
async def test_the_sdk_registers_sends_reads_and_listens(world):
    feishu = await world.add(Feishu())
    phone = feishu.phone(account := feishu.account(0))
    words = "-c", PROGRAM, feishu.url, json.dumps(login.NEEDS)
    sdk = await asyncio.create_subprocess_exec(
        sys.executable, *words, env=world.env, stdout=asyncio.subprocess.PIPE
    )

    async def told():
        return json.loads(await sdk.stdout.readline())

    try:
        theirs, ours = (await told())[0], login._link(feishu.url, None)
        assert (
            parse_qs(urlsplit(theirs).query)["addons"] == parse_qs(urlsplit(ours).query)["addons"]
        )
        assert await told() == [APP_ID, SECRET]
        assert await told() == ["1,2", ["file", "interactive"], "app"]
        assert await told() == ["im:message", 1, "2.0"]
        shown = [each.text or each.name for each in phone.messages]
        assert shown == ["One", "Two", "a.csv", "a.opus"]

        (member := feishu.phone(account, "oc_lab")).says(long := "长" * 2000)  # In pieces.
        assert await told() == [account, "group", "ou_bot", f"@_user_1 {long}"]
        phone.messages[0].buttons = {"Yes": {"command": "/yes"}}
        member.taps(phone.messages[0], "Yes")
        assert await told() == [account, "oc_lab", {"command": "/yes"}]
        await until(lambda: feishu.pings and not feishu.unacknowledged)
        assert feishu.refused == []
    finally:
        if sdk.returncode is None:
            sdk.kill()
        await sdk.wait()
