"""A simulated model that plays every member of a council, and the files that set one up."""

import json
import re
from collections import defaultdict, deque

import tomlkit

from tests.simulators.model import Gate
from tests.simulators.server import until

_WHO = re.compile(r'\(member (\S+)\), the \S+ in the step "(\S+)"')


def action(text, outside=False, irreversible=False):
    return {"action": text, "reaches_outside": outside, "irreversible": irreversible}


def ballot(option, reason="It is the best."):
    return json.dumps({"option": option, "reason": reason})


def review(verdict, *findings):
    return json.dumps({"verdict": verdict, "findings": findings})


def note(*sources):
    claim = {"statement": "LoRA is enough", "evidence": "Two papers", "confidence": "medium"}
    return json.dumps({"claims": [claim], "assumptions": [], "unknowns": [], "sources": sources})


def brief(**changes):
    def write(request):
        records = re.findall(r"^# (A\d+): \S+ by (\S+)$", request.text, re.MULTILINE)
        fields = {
            "summary": "LoRA gets there for a tenth of the cost.",
            "recommendation": action("Use LoRA"),
            "alternatives": [action("Tune every weight")],
            "consensus": ["The data is small"],
            "disagreements": ["Which rank"],
            "risks": ["Forgetting"],
            "next_actions": [action("Try rank 8")],
            "provenance": [{"artifact": id, "member": member} for id, member in records],
        }
        return json.dumps(fields | changes)

    return write


def plan(request):
    workers = re.findall(r"^- (\S+), (?:researcher|builder)", request.text, re.MULTILINE)
    tasks = [{"member": member, "task": f"Task of {member}"} for member in workers]
    return json.dumps({"tasks": tasks, "acceptance_criteria": ["Costed"], "topics": ["Tuning"]})


def _lists(*names, **fields):
    return json.dumps({name: [f"Some {name}"] for name in names} | fields)


USUAL = {
    "plan": plan,
    "research-note": note("https://example.org/paper"),
    "proposal": _lists("alternatives", "risks", proposal="Use LoRA", rationale="It is cheap"),
    "build-report": _lists("files", "checks", "unfinished", summary="Built"),
    "critique": _lists("risks", "counter_examples", "unsupported_claims", "suggested_tests"),
    "review": review("approve"),
    "ballot": ballot(1),
    "brief": brief(),
}


def usual(request):
    return USUAL[re.search(r"^# Hand-over: (\S+)$", request.system, re.MULTILINE)[1]]


class Actors:
    """Members hand over something sound unless scripted. A part is `step` or `step/member`."""

    def __init__(self, model):
        self._agent, model.otherwise = model.otherwise, self
        self._scripts = defaultdict(deque)
        self.calls = []  # Each is (step/member, request).

    def will(self, part, *steps):
        self._scripts[part].extend(steps)

    def holds(self, part, step=usual):
        self.will(part, gate := Gate(step))
        return gate

    def asked(self, part):
        return [request for name, request in self.calls if part in (name, name.split("/")[0])]

    @property
    def parts(self):
        return [name for name, _ in self.calls]

    def __call__(self, request):
        if not (who := _WHO.search(request.system)):
            return self._agent
        member, step = who.groups()
        self.calls.append((f"{step}/{member}", request))
        script = self._scripts[f"{step}/{member}"] or self._scripts[step]
        return script.popleft() if script else usual


def save(world, kind, id, person=1, **table):
    """Write a file as a person would."""
    path = world.home.person(person) / f"{kind}s" / f"{id}.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    basics = {"name": id.title()} | ({"text": f"You are {id}."} if kind == "persona" else {})
    path.write_text(tomlkit.dumps(basics | table))
    return path


def fixed(world, roles=None, id="default", **table):
    """A fixed council: the scholar and the editor, and whoever `roles` adds."""
    members = {"researcher": ["scholar"], "synthesizer": ["editor"]} | (roles or {})
    listed = [{"role": role, "members": names} for role, names in members.items()]
    return save(world, "council", id, mode="fixed", roles=listed, **table)


async def api(world, method, path, body=None, **options):
    status, text = await world.http(method, f"/api/{path}", json=body, **options)
    assert status == 200, text
    return json.loads(text)


async def ended(world, run=1):
    """A run acts on an answer a moment after the answer is acknowledged."""
    await until(lambda: world.sql("SELECT ended_at FROM council_runs WHERE id = ?", run)[0][0])
    return (await api(world, "GET", f"council-runs/{run}"))["run"]
