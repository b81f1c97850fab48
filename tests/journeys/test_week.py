"""A researcher's week in one chat, on every connector and in both languages.

With `pytest -s` it prints the whole chat, to be read as its person would read it.
"""

import contextlib

import psutil
import pytest

from core.text.language import Phrase, say
from tests.council.actors import Actors, action, brief
from tests.simulators.model import call
from tests.simulators.platforms import PLATFORMS
from tests.simulators.server import until
from tests.watch.puppet import COMMAND, Puppet

DATASET = b"image,label\n1.png,cat\n2.png,dog\n"
TRAIN_AGAIN = call("bash_exec", command=f"rm pipe; {COMMAND}")
STATUS = {"aloud": ("Status", "状态")}


class Researcher:
    """Writes and reads in one language. Each text is given in English, then in Chinese."""

    def __init__(self, platform, language):
        self.language, self.wears_glasses = language, platform.name == "lingzhu"
        options = {"language": language} if platform.name in ("telegram", "lingzhu") else {}
        self.phone = platform.phone(platform.account(0), **options)
        self.prefix, self._read = "!" if platform.name == "slack" else "/", 0
        platform.on_message = lambda _, shown: print(
            f"\n{shown.text or shown.name}", *(f"[{label}]" for label in shown.buttons)
        )

    def words(self, english, chinese=None):
        return say(Phrase(english, chinese or english), self.language)

    async def says(self, *typed, aloud=None):
        """`aloud` is how a command is said to glasses, which have no slash."""
        is_spoken = self.wears_glasses and aloud
        text = self.words(*(aloud if is_spoken else typed))
        print(f"\n>>> {text}")
        self._read = len(self.phone.messages)
        if is_spoken:
            await self.phone.utters(text)
        else:
            self.phone.says(text)

    async def reads(self, *expected):
        """Wait for a text, and return all that has been shown since they last wrote."""
        while self.words(*expected) not in self._news():
            await self.phone.sees("")
        return self._news()

    def _news(self):
        return "\n".join(each.text or each.name for each in self.phone.messages[self._read :])


@pytest.fixture(params=["telegram", "qq", "feishu", "slack", "weixin", "lingzhu", "web"])
async def platform(request, world):
    return await world.add(PLATFORMS[request.param](world))


@pytest.mark.parametrize("language", ["en", "zh"])
async def test_a_week(world, platform, shell, language):
    ann = Researcher(platform, language)
    await world.start()
    await monday_a_dataset_and_a_draft(world, ann)
    await tuesday_night_a_nan(world, ann)
    await wednesday_a_reboot(world, ann)
    await thursday_a_council(world, ann)
    await friday_the_finish(world, ann)
    assert platform.refused == [] and not world.model.script
    assert "Heard:" not in ann.phone.screen  # The model was called only where it was scripted.


async def monday_a_dataset_and_a_draft(world, ann):
    world.model.will(ann.words("Send me the labels.", "请把标注文件发给我。"))
    await ann.says("Check my labels", "检查我的标注")
    await ann.reads("Send me the labels.", "请把标注文件发给我。")

    world.model.will(ann.words("The labels are **clean**.", "标注**没有问题**。"))
    name, kind = ("labels.png", "image") if ann.wears_glasses else ("labels.csv", "file")
    ann.phone.sends_file(name, DATASET, kind)
    await ann.reads("clean", "没有问题")
    assert [file.read_bytes() for file in (world.home.quest(1) / "userfiles").iterdir()] == [
        DATASET
    ]

    world.model.will(ann.words("I drafted it from three papers.", "已根据三篇论文写好初稿。"))
    aloud = ("New quest, Draft the intro", "新建任务，起草引言")
    await ann.says("/new Draft the intro", "/new 起草引言", aloud=aloud)
    await ann.reads("three papers", "三篇论文")


async def tuesday_night_a_nan(world, ann):
    begun = ann.words("Training has begun. Expect news by morning.", "训练已开始，明早会有结果。")
    world.model.will(call("bash_exec", command=COMMAND), begun)
    aloud = ("Auto quest, Train the ViT", "自主任务，训练 ViT")
    await ann.says("/auto Train the ViT", "/auto 训练 ViT", aloud=aloud)
    await ann.reads(begun)
    job = Puppet(world, quest=3)
    await job.reports("step 100/9000 loss=2.31\nstep 200/9000 loss=1.52")
    await ann.says("/status", **STATUS)
    status = await ann.reads("#1 Check my labels · parked", "#1 检查我的标注 · 已挂起")
    assert "200/9000" in status and status.count("token") == 1  # Quests at rest take a line each.

    question = ann.words("The loss blew up. What now?", "损失发散了，怎么办？")
    options = [ann.words("Halve the rate", "学习率减半"), ann.words("Give up", "放弃")]
    asking = call("artifact_interact", kind="decision_request", message=question, options=options)
    world.model.will(asking)
    await job.prints("step 300/9000 loss=nan")
    night = await ann.reads("own words", "你的回答")
    assert night.count(ann.words("Job 1 has diverged", "作业 1 已发散")) == 1
    assert (f"{ann.prefix}answer" in night) != ann.wears_glasses
    await until(lambda: world.sql("SELECT state FROM quests WHERE id = 3") == [("parked",)])
    await world.advance(7 * 3600)
    await ann.reads("Still waiting for your answer", "仍在等你的回答")

    again = ann.words("It runs again at half the rate.", "已用一半的学习率重跑。")
    world.model.will(call("bash_exec", mode="kill", id=1), TRAIN_AGAIN, again)
    await ann.says("1", aloud=("One.", "一。"))
    morning = await ann.reads(again)
    assert ann.words("Noted: Halve the rate", "已收到：学习率减半") in morning
    assert ann.words("Job 1 was killed", "作业 1 已终止") in morning and "loss=nan" not in morning


async def wednesday_a_reboot(world, ann):
    await Puppet(world, quest=3, job=2).reports("step 4000/9000 loss=0.61")
    await world.stop()
    supervisor = psutil.Process(world.sql("SELECT pid FROM jobs WHERE id = 2")[0][0])
    for process in [supervisor, *supervisor.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):  # Some die with their parent.
            process.kill()
    await until(lambda: not is_alive(supervisor))
    resumed = ann.words("I resumed from the checkpoint.", "已从检查点恢复训练。")
    world.model.will(TRAIN_AGAIN, resumed)
    await world.start()
    assert ann.words("Job 2 vanished", "作业 2 已消失") in await ann.reads(resumed)

    await ann.says("/mode copilot", "/模式 协作")
    await ann.reads("then waits", "就等待")
    world.model.will(ann.words("Accuracy is 91.2%.", "准确率为 91.2%。"))
    job = Puppet(world, quest=3, job=3)
    await job.runs("echo step 9000/9000 loss=0.21 acc=0.912; exit")
    assert ann.words("Job 3 finished", "作业 3 已完成") in await ann.reads("91.2%")
    await ann.says("/metrics", aloud=("Metrics", "指标"))
    await ann.reads("loss 0.21 · acc 0.912")
    await ann.says("/summary", aloud=("Summary", "总结一下"))
    assert "91.2%" in await ann.reads("SUMMARY.md")


async def thursday_a_council(world, ann):
    lora, tuning = ann.words("Use LoRA", "用 LoRA"), ann.words("Tune every weight", "全量微调")
    summary = ann.words("LoRA gets there for a tenth of the cost.", "LoRA 只需十分之一的成本。")
    written = brief(summary=summary, recommendation=action(lora), alternatives=[action(tuning)])
    Actors(world.model).will("brief", written)
    aloud = ("Ask the council: LoRA or not?", "问智囊团，要不要用 LoRA？")
    await ann.says("/council LoRA or not?", "/council 要不要用 LoRA？", aloud=aloud)
    assert ann.words("researcher: Scholar", "研究员：学者") in await ann.reads(f"2. {tuning}")
    await ann.says("/list", aloud=("List", "列表"))
    await ann.reads("#3 Train the ViT · waiting for your answer", "#3 训练 ViT · 等你回答")
    await ann.says("1", aloud=("Option one", "选第一个"))
    assert lora in await ann.reads("Tell me when to act on it.", "需要动手时，告诉我一声。")
    await world.settle()


async def friday_the_finish(world, ann):
    summary = ann.words("The baseline reaches 91.2%.", "基线准确率达到 91.2%。")
    world.model.will(call("artifact_complete_quest", summary=summary))
    await ann.says("Wrap it up", "收尾吧")
    await ann.reads("Not yet", "还不行")
    await ann.says("/approve", aloud=("Approve", "批准"))
    assert summary in await ann.reads("councils/1/brief.md")
    await ann.says("/status", **STATUS)
    status = await ann.reads("#1 Check my labels", "#1 检查我的标注")
    assert ann.words("#3 Train the ViT · done", "#3 训练 ViT · 已完成") in status
    assert ann.words("Scholar", "学者") not in status


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("guess", "answer"),
    [
        ("/continue", "Resumed."),
        ("/继续", "已继续。"),
        ("/cancel", "Stopped."),
        ("/switch 1", "now go to this quest"),
        ("/cost", "tokens today"),
        ("/files", "no files yet"),
        ("/finish", "Closed."),
        ("/进度", "#1 Hello · 已挂起"),
    ],
)
async def test_a_command_that_anyone_would_guess_works(ann, guess, answer):
    await ann.asks("Hello", "Heard")
    await ann.asks(guess, answer)


async def test_help_explains_one_command_and_offers_chinese_until_a_language_is_known(mei):
    assert "/lang 中文" in (await mei.asks("/help")).text
    await mei.sees("/share")  # The list takes two messages here.
    assert (await mei.asks("/help /log")).text == "/log [JOB] [LINES] – The end of a job's log"
    await mei.asks("/lang en")
    assert "中文" not in (await mei.asks("/help")).text
