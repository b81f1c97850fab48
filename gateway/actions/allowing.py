"""Allowing a project a folder or a credential, and taking that back."""

from pathlib import Path

from core.errors import Missing, Refusal
from core.jobs import access_requests, credentials, grants, jobs
from core.jobs.access_requests import Request, RequestState, describe, is_folder
from core.messaging import outbox
from core.messaging.mailbox import Cause
from core.messaging.messages import Kind
from core.messaging.outbox import Push
from core.people import accounts
from core.quests import control, projects, quests
from core.quests.questions import Question
from core.quests.quests import Project, Quest
from core.text.language import Phrase, Text, join
from gateway.actions import jobs as job_actions
from gateway.actions.actor import Actor, Reply, notice

ALLOWED = Phrase(
    "From the next command, this project may {what}.", "从下一条命令起，本项目可以{what}。"
)
MADE = Phrase("That folder did not exist, so I made it.", "该目录原本不存在，已创建。")
CANNOT_MAKE = Phrase("{path} could not be made: {cause}", "无法创建 {path}：{cause}")
HAS_IT = Phrase("This project may already {what}.", "本项目已经可以{what}。")
REVOKED = Phrase(
    "From the next command, it is no longer allowed to {what}. Running jobs keep it.",
    "从下一条命令起，不再允许{what}。正在运行的作业不受影响。",
)
NOT_GRANTED = Phrase(
    "{subject} is not among what was allowed. /allow lists that.",
    "{subject} 不在已放行之列。发送 /allow 可查看。",
)
ASKED = Phrase(
    "Only the owner can allow that. I have asked them, and will tell you their answer.",
    "这需要主人同意。我已发出请求，有答复后会通知你。",
)
DENIED = Phrase("This project was not allowed to {what}.", "本项目未获准{what}。")
NO_REQUEST = Phrase("You have no request {id}.", "你没有请求 {id}。")
DECIDED = Phrase(
    "That request was already decided or has lapsed, so nothing changed.",
    "该请求已处理或已失效，本次没有任何改动。",
)
RERUN = Phrase("Job {old} runs again as job {new}.", "作业 {old} 已重新运行，编号为 {new}。")
RAN_SINCE = Phrase(
    "Job {id} has run the same command since, so I did not run it again.",
    "作业 {id} 之后已运行过同一命令，因此没有重新运行。",
)
OF_QUEST = Phrase("Quest {id}: {text}", "任务 {id}：{text}")
LISTED = Phrase("Beyond its own folders, this project may:", "除自己的目录外，本项目还可以：")
NOTHING = Phrase("This project is allowed nothing further.", "本项目没有额外放行的内容。")
OTHERS = Phrase("Other people's projects may:", "其他人的项目可以：")
HOW = Phrase(
    "/allow FOLDER or /allow wandb adds one, and off after it takes it back.",
    "用 /allow 目录 或 /allow wandb 添加，在后面加上 off 即可收回。",
)


def allow(actor: Actor, quest: Quest, typed: str) -> Reply:
    """For anyone but the owner, this asks the owner."""
    tx, services = actor.tx, actor.services
    subject = _subject(actor, quest, typed)
    if grants.has(subject, quest, services.shell, services.home):
        return notice(quest, HAS_IT(what=describe(subject)))
    waiting = [each for each in access_requests.open_in(tx, quest.id) if each.subject == subject]
    asked = next((each for each in waiting if each.state == RequestState.ASKED), None)
    return decide(actor, (asked or access_requests.offer(tx, quest.id, subject)).id, is_yes=True)


def revoke(actor: Actor, quest: Quest, typed: str) -> Reply:
    """What the owner's own project lacks, the owner takes from other people's."""
    tx, subject = actor.tx, _subject(actor, quest, typed)
    own = projects.of(tx, quest)
    if subject not in _granted(own) and typed in own.folders:  # It has become a link since.
        subject = typed
    others = projects.of_others(tx) if actor.person.is_owner else []
    if subject in _granted(own):
        projects.save(tx, quest, _without(own, subject))
    elif holders := [each for each in others if subject in each.settings.folders]:
        for each in holders:
            projects.replace(tx, each, _without(each.settings, subject))
    else:
        raise Refusal(NOT_GRANTED(subject=subject))
    return notice(quest, REVOKED(what=describe(subject)))


def listing(actor: Actor, quest: Quest) -> Reply:
    own = [describe(subject) for subject in _granted(projects.of(actor.tx, quest))]
    is_private = actor.person.is_owner and not (actor.chat and actor.chat.is_group)
    others = [
        join([f"{person.name} (#{person.id})", describe(folder)], ": ")
        for each in (projects.of_others(actor.tx) if is_private else [])
        if (person := accounts.person(actor.tx, each.person_id))
        for folder in each.settings.folders
    ]
    lines = [LISTED if own else NOTHING, *own, OTHERS if others else None, *others, HOW]
    return notice(quest, join(lines))


def answer(actor: Actor, question: Question, *, is_yes: bool) -> Reply:
    waiting = access_requests.open_in(actor.tx, question.quest_id)
    request = next(each for each in waiting if each.question_id == question.id)
    return decide(actor, request.id, is_yes=is_yes)


def decide(actor: Actor, request_id: int, *, is_yes: bool) -> Reply:
    tx, services, request = actor.tx, actor.services, access_requests.get(actor.tx, request_id)
    quest = request and quests.find(tx, request.quest_id)
    is_own = quest and quest.person_id == actor.person.id
    is_put_to_owner = request and request.state != RequestState.OFFERED and actor.person.is_owner
    if not (request and quest and (is_own or is_put_to_owner)):
        raise Missing(NO_REQUEST(id=request_id))
    if request.state == RequestState.CLOSED or not accounts.is_admitted(tx, quest.person_id):
        raise Refusal(DECIDED)
    if is_yes:
        actor.must_run_on(quest.host)
        taken = quests.workdirs_of_others(tx, quest.person_id)
        grants.check(request.subject, quest, services.shell, services.home, taken)
    if is_yes and not actor.person.is_owner:
        access_requests.ask(tx, quest, request)
        return notice(quest, ASKED)
    access_requests.close(tx, request)
    text = DENIED(what=describe(request.subject))
    if is_yes:
        person = actor if is_own else Actor.of(tx, services, quest.person_id)
        text = join([_grant(actor, quest, request.subject), _rerun(person, request)])
    if request.by_agent:
        control.post(tx, quests.get(tx, quest.id), Cause.ANSWER, f"[The owner answered] {text.en}")
    if is_own:
        return notice(quest, text)
    outbox.publish(tx, quest.id, Push(Kind.MILESTONE, text))
    return OF_QUEST(id=quest.id, text=text)


def _grant(actor: Actor, quest: Quest, subject: str) -> Phrase:
    project, is_new = _without(projects.of(actor.tx, quest), subject), False
    if is_folder(subject):
        is_new = not Path(subject).exists()
        try:
            Path(subject).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise Refusal(CANNOT_MAKE(path=subject, cause=error.strerror)) from None
        project = project._replace(folders=[*project.folders, subject])
    else:
        credentials.variables([subject])
        project = project._replace(credentials=[*project.credentials, subject])
    projects.save(actor.tx, quest, project)
    return join([ALLOWED(what=describe(subject)), MADE if is_new else None])


def _rerun(actor: Actor, request: Request) -> Text | None:
    """The grant stands even if the job cannot start, as when its person is at their limit."""
    tx = actor.tx
    if not (job := jobs.get(tx, request.job_id) if request.job_id else None):
        return None
    for later in jobs.recent(tx, job.quest_id, 20, only_detached=True):
        is_same = later.id > job.id and later.command == job.command
        if is_same and (later.is_live or later.succeeded):
            return RAN_SINCE(id=later.id)
    try:
        job_actions.rerun(actor, job)
    except Refusal as refusal:
        return refusal.text
    (again,) = jobs.recent(tx, job.quest_id, 1)
    # An agent that started it still waits for its result, and its command stays confined.
    jobs.change(tx, again.id, origin=job.origin, confined=job.confined, watches=job.watches)
    return RERUN(old=job.id, new=again.id)


def _subject(actor: Actor, quest: Quest, typed: str) -> str:
    actor.must_run_on(quest.host)
    return grants.subject(typed, quest.boundary(actor.services.home).cwd)


def _granted(project: Project) -> list[str]:
    return [*project.folders, *project.credentials]


def _without(project: Project, subject: str) -> Project:
    return project._replace(
        folders=[each for each in project.folders if each != subject],
        credentials=[each for each in project.credentials if each != subject],
    )
