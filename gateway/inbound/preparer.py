"""What a message needs once it is stored: downloads, slow commands, and those from other hosts."""

from core.errors import DatabaseLost
from core.jobs import inputs
from core.messaging import chats, mailbox, spool_cleanup
from core.messaging.mailbox import Cause, Mail, MailState
from core.people import accounts
from core.store import Tx
from core.store.signals import Topic
from gateway.actions import ending
from gateway.actions.actor import Reply, Slow, send_reply
from gateway.inbound.attachments import AttachmentFetcher
from gateway.inbound.router import Router, explain
from gateway.services import Services
from gateway.worker import Worker


class MailPreparer(Worker):
    def __init__(self, services: Services, router: Router) -> None:
        super().__init__(services)
        self._router, self._fetcher = router, AttachmentFetcher(services)
        self._on(Topic.MAIL, self._run)

    async def start(self) -> None:
        for mail in await self._store.run(mailbox.in_state, MailState.PREPARING):
            self._store.signals.send(Topic.MAIL, mail.id)

    async def _run(self, mail_id: int) -> None:
        mail = await self._store.run(mailbox.get, mail_id)
        if mail is None or mail.state != MailState.PREPARING:
            return
        uploads = spool_cleanup.uploads_of(mail)
        async with spool_cleanup.afterwards(self._store, self._services.spool, uploads):
            await self._prepare(mail)

    async def _prepare(self, mail: Mail) -> None:
        if mail.kind != Cause.COMMAND or inputs.job_named_in(mail):
            await self._fetcher.fetch(mail)
            return
        try:
            if mail.key is None:  # No message asked for it.
                await self._store.run(
                    self._finish, mail, await ending.follow_up(self._services, mail)
                )
            elif slow := await self._store.run(self._dispatch, mail):
                await self._store.run(self._finish, mail, await slow.make())
        except DatabaseLost:
            raise
        except Exception as error:
            await self._store.run(self._finish, mail, explain(error, mail.key))

    def _dispatch(self, tx: Tx, mail: Mail) -> Slow | None:
        if isinstance(answer := self._router.rerun(tx, mail), Slow):
            return answer
        self._finish(tx, mail, answer)
        return None

    def _finish(self, tx: Tx, mail: Mail, reply: Reply) -> None:
        mailbox.change(tx, mail.id, state=MailState.DONE)
        if mail.chat_id and mail.person_id and chats.is_open_to(tx, mail.chat_id, mail.person_id):
            reader = self._services.as_reader(accounts.person(tx, mail.person_id), mail.chat_id)
            send_reply(tx, mail.chat_id, reader, reply, mail.quest_id if mail.key else None)
