"""Research on a person's own project, and through a crash or a long silence."""

import subprocess

import pytest

from core.files.boundary import Boundary
from core.quests import workspace
from tests.research.bench import IDEA, RUN, fill, git, metric
from tests.research.test_repository import everything_in
from tests.simulators.model import batch, call
from tests.simulators.server import until
from tests.world import needs

PROJECT = {
    "fit.py": "print(len(open('data/train.txt').read()) + len(open('weights.pt').read()))",
    "plan.md": "Theirs",
    ".gitignore": "data\n",
    "data/train.txt": "abc",
    "weights.pt": "0" * 20_000,
}
FIT = "python3 fit.py | tee result.json"
CLOSE = (call("artifact_complete_quest", summary="Done."),)


@pytest.mark.parametrize("has_git", [True, False], ids=["a repository", "a plain folder"])
async def test_a_project_is_worked_on_in_a_copy_and_its_result_goes_home(
    world, owner, shell, has_git
):
    needs("git")
    await world.start(research={"largest_file_mb": 0.01})
    project, folder = world.folder / "my project", world.home.quest(1)
    fill(project, PROJECT)
    if has_git:
        for words in (["init"], ["add", "."], ["commit", "-m", "Theirs"]):
            git(project, *words)
    fill(project, {"fit.py": PROJECT["fit.py"] + " # Unsaved\n"})
    before = everything_in(project)
    baseline = {"baseline_id": "own", "protocol": "all", "metrics": [metric("n", 20003, "lower")]}
    run = RUN | {"run_id": "less", "metrics": {"n": 20002}, "evidence_paths": ["result.json"]}
    world.model.will(
        call("write", path="plan.md", content="Astray"),
        call("artifact_record", kind="report", summary="Framed", next_stage="baseline"),
        call("skill", name="baseline"),
        call("bash", command=f"ln -s '{project}/data' '{project}/weights.pt' . && {FIT}"),
        call("artifact_confirm_baseline", **baseline),
        call("artifact_submit_idea", foundation_ref="baseline", **IDEA),
        call("bash", command=f"sed -i 's/print(/print(-1 + /' fit.py && {FIT}"),
        call("artifact_record_main_experiment", **run),
        *CLOSE,
    )
    owner.says(f"/research Make it less --dir “{project}”")
    await owner.sees("May I close", 90)

    first, results = world.model.requests[0], world.model.requests[-1].results
    assert "must not change: weights.pt, data/" in first.text
    assert f"`{folder}/brief.md`" in first.system and f"`{folder}/plan.md`" in results[2]
    assert "20003" in results[3] and "20002" in results[6]
    assert not [text for text in results if text.startswith("Error")]
    assert everything_in(project) == before

    home = world.folder / "result.patch"
    git(folder, "diff", "--binary", f"--output={home}", "source...run/less", "--", "fit.py")
    git(project, "apply", str(home))
    assert "-1 + " in (text := (project / "fit.py").read_text()) and "# Unsaved" in text


async def test_without_git_the_quest_waits_and_says_why(world, ann, monkeypatch):
    needs("git")
    fill(project := world.folder / "project", PROJECT)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(project))
        await ann.asks(f"/research Fit it --dir {project}", "Research quests need git")
    assert not world.model.requests
    world.model.will(*CLOSE)
    await ann.asks("/resume", "May I close")


async def test_a_copy_keeps_relative_links(world, ann):
    needs("git")
    project, tree = world.folder / "project", world.home.quest(1) / "worktrees/baseline"
    fill(world.folder, {"data/a": "", "far/deep/a": "", "far/other/a": ""})
    fill(project, {"src/a": "", ".gitignore": "/big", "big/a": ""})
    links = {
        "data": ("../data", world.folder / "data"),
        "src/数据 集": ("../../data/", world.folder / "data"),
        "chain": ("data", world.folder / "data"),
        "deep": ("../far/deep", world.folder / "far/deep"),
        "beside": ("deep/../other", world.folder / "far/other"),
        "unmade": ("../scratch/out", world.folder / "scratch/out"),
        "up": ("..", world.folder),
        "src/ignored": ("../big", project / "big"),
        "code": ("src", tree / "src"),
        "roundabout": ("../project/src", tree / "src"),
        "latest": ("runs/1", tree / "runs/1"),
    }
    for name, (target, _) in links.items():
        (project / name).symlink_to(target)
    (project / "loop").symlink_to("loop")
    await ann.asks(f"/research Fit it --dir {project}", "Research started")
    await ann.sees("Heard: Fit it", 60)
    assert {name: (tree / name).resolve() for name in links} == {
        name: place for name, (_, place) in links.items()
    }
    assert [str((tree / name).readlink()) for name in ("code", "chain")] == ["src", "data"]
    assert "lead out of the project: beside, chain, data," in world.model.requests[0].text


async def test_a_copy_outlives_a_killed_git_while_the_person_runs_their_own(world, ann):
    project, folder = world.folder / "project", world.home.quest(1)
    fill(project, {"a": "copied"})
    locks = ("config", "source-index", "refs/heads/source", "refs/heads/baseline")
    fill(folder, {f".git/{name}.lock": "" for name in locks})
    waits_for_input = [needs("git"), "hash-object", "--stdin"]
    with subprocess.Popen(waits_for_input, cwd=project, stdin=subprocess.PIPE):
        await ann.asks(f"/research Fit it --dir {project}", "Research started")
        await ann.sees("Heard: Fit it", 60)
    assert (folder / "worktrees/baseline/a").read_text() == "copied"
    assert git(folder, "config", "--local", "user.email") == "questgate@localhost"


async def test_a_kill_in_the_middle_of_a_checkout_loses_no_file(world, owner):
    real, folder, cut = needs("git"), world.home.quest(1), world.folder / "cut"
    stalls = f"""#!/bin/sh
case "$*" in *" -u "*) if [ ! -e {cut} ]; then
  printf ha > "$GIT_WORK_TREE/a.py"; touch "$GIT_INDEX_FILE.lock" {cut}
  while [ -e {cut}.held ]; do sleep 0.05; done; exit 1
fi;; esac
exec {real} "$@"
"""
    fill(world.folder, {"bin/git": stalls, "cut.held": ""})
    (world.folder / "bin/git").chmod(0o755)
    world.config["shell"] = {"confine": False}
    world.model.will(
        batch(*(call("write", path=name, content="half and half") for name in ("a.py", "b.py"))),
        call("artifact_record", kind="report", summary="Framed", next_stage="baseline"),
        call("artifact_waive_baseline", reason="None exists."),
        call("artifact_submit_idea", **IDEA),
        *CLOSE,
    )
    await world.spawn(PATH=f"{world.folder}/bin:{world.env['PATH']}")
    try:
        owner.says("/research Fit it")
        await until(cut.exists, 60)
        await world.kill()
    finally:
        (world.folder / "cut.held").unlink()
    await world.start()
    await owner.sees("May I close", 60)

    tree = folder / "worktrees/idea-idea-1"
    assert {path.read_text() for path in (tree / "a.py", tree / "b.py")} == {"half and half"}
    assert git(tree, "status", "--short") == ""
    assert [path.name for path in (folder / "ideas").iterdir()] == ["idea-1"]
    assert owner.screen.count("Trying idea-1") == 1


async def test_an_agent_that_works_in_silence_is_reminded_of_its_user(world, ann):
    look = call("artifact_resolve_runtime_refs")  # A batch of these runs in order.
    world.model.will(
        batch(*[look] * 20),
        call("artifact_interact", message="Reading."),
        batch(*[look] * 30),
    )
    slow = world.model.holds(look)
    world.model.will(*CLOSE)
    await world.restart(patrol={"hung_turn_seconds": 9000})
    ann.says("/research Read it all")
    await slow.reached()
    await world.advance(1801)
    slow.open()
    await ann.sees("May I close")
    results = enumerate(world.model.requests[-1].results, 1)
    assert [number for number, text in results if "Tell the user how" in text] == [46, 52]


def test_a_projects_data_does_not_hide_progress_in_a_worktree(tmp_path, monkeypatch):
    monkeypatch.setattr(workspace, "_MOST_ENTRIES", 10)
    boundary = Boundary(tmp_path / "quest", tmp_path / "project", "worktrees/idea")
    fill(boundary.workdir, {f"data/{number}": "" for number in range(20)})
    fill(boundary.cwd, {"fit.py": "1"})
    before = workspace.fingerprint(boundary)
    fill(boundary.cwd, {"fit.py": "12"})
    assert workspace.has_changed(boundary, before)
