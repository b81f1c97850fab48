"""Commands about jobs."""

from core.errors import Refusal
from core.jobs import jobs
from core.language import Phrase
from core.people import chats
from core.quests.quests import Mode
from gateway.commands.call import Call, Command, Reply, notice

NEEDS_COMMAND = Phrase(
    "Say what to run, as in: /run nvidia-smi", "请写明命令，例如：/run nvidia-smi"
)
STARTED = Phrase(
    "Job {id} started. I will tell you when it ends.", "作业 {id} 已启动，结束时我会通知你。"
)


def run(call: Call) -> Reply:
    if not call.argument:
        raise Refusal(NEEDS_COMMAND)
    quest = call.quest() if call.addressee else call.new_quest(call.argument, Mode.COPILOT)
    chats.follow(call.tx, call.chat.id, quest.id, steers=True)
    confined = call.services.shell.confines(quest, for_agent=False)
    job_id = jobs.start(call.tx, quest.id, call.argument, jobs.Origin.PERSON, confined=confined)
    return notice(quest, STARTED(id=job_id))


COMMANDS = [
    Command(
        "run", "CMD", Phrase("Run a shell command as a job", "把命令作为作业运行"), run, ("运行",)
    ),
]
