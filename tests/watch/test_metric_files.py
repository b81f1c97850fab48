"""Reading the files in metric_files/, which real tools wrote, and telling whose a file is."""

import math
import os
from contextlib import closing
from pathlib import Path

import pytest

from core.errors import Refusal
from core.files.boundary import Boundary
from core.watch import rules
from core.watch.files import formats
from core.watch.files.finder import Finder
from core.watch.files.formats import Format
from core.watch.files.metric_files import MetricFile, MetricFiles
from core.watch.files.ownership import Candidate, Tie, Writer, owners
from core.watch.files.writers import Writers
from core.watch.follower import Follower
from core.watch.lines import Parser

FILES = Path(__file__).with_name("metric_files")
ANYWHERE = Boundary(Path("/"))


class File:
    """It is opened anew from its checkpoint for each read, as after a restart."""

    def __init__(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self.saved, self.samples = path, {}, []

    def becomes(self, data):
        self.path.write_bytes(data)
        kind = formats.of(str(self.path))
        with closing(formats.open_source(kind, ANYWHERE, self.path, "", self.saved)) as source:
            source.refresh()
            while source.is_behind:
                self.samples += source.read((), to_the_end=False)
            self.saved = source.checkpoint()
        return self

    def series(self, name):
        return [(s.step, f"{s.metrics[name]:.3g}") for s in self.samples if name in s.metrics]


LOSSES = [(step, f"{2 / (1 + step):.3g}" if step < 30 else "nan") for step in range(60)]


@pytest.mark.parametrize(
    ("made", "path", "name"),
    [
        ("train.tfevents", "train/events.out.tfevents.1.lab", "loss"),
        ("run.wandb", "run-a.wandb", "loss"),
        ("lightning.csv", "metrics.csv", "train_loss"),
        ("mlflow-metric.txt", f"0/{'a' * 32}/metrics/train/loss", "train/loss"),
    ],
)
def test_each_point_is_read_once_wherever_a_write_is_cut(tmp_path, made, path, name):
    data, file = (FILES / made).read_bytes(), File(tmp_path / path)
    for end in (*range(0, len(data), len(data) // 97), len(data)):
        file.becomes(data[:end])
    assert file.series(name) == LOSSES


def test_tensors_are_read_and_a_validation_folder_names_its_series(tmp_path):
    file = File(tmp_path / "validation/events.out.tfevents.1.lab")
    file.becomes((FILES / "validation.tfevents").read_bytes())
    assert file.series("val_loss") == [(9, "1.2"), (19, "1.1"), (29, "1.07")]
    assert file.series("val_acc")[0] == (9, "0.75")


def test_damage_in_an_event_file_loses_only_what_it_covers(tmp_path):
    data = (FILES / "train.tfevents").read_bytes()
    file = File(tmp_path / "a.tfevents").becomes(data[:900] + bytes(50_000) + data[1000:])
    assert file.series("loss")[-30:] == LOSSES[-30:] and len(file.samples) > 54


def test_lightning_rewrites_its_file_to_add_a_column(tmp_path):
    file, whole = File(tmp_path / "metrics.csv"), (FILES / "lightning.csv").read_bytes()
    for data in ((FILES / "lightning-early.csv").read_bytes(), b"", whole[:90], whole):
        file.becomes(data)
    assert file.series("train_loss") == LOSSES and len(file.series("val_loss")) == 3
    assert file.becomes(b"step,loss\n0,7\n").series("loss") == [(0, "7")]


def test_json_lines_may_be_nested_or_broken(tmp_path):
    lines = (
        b'{"step": 1, "val": {"Top 1": 0.5}, "ok": true}\n[1]\n{"ste\n{"step": 2, "loss": NaN}\n'
    )
    texts = [sample.text for sample in File(tmp_path / "a.jsonl").becomes(lines).samples]
    assert texts == ["step=1 val/top_1=0.5", "step=2 loss=nan"]


def reading(path, metric_files, born_at=0):
    new = MetricFile({"path": str(path), "kind": formats.of(str(path)), "born_at": born_at})
    new.sources["file"] = formats.open_source(new.facts["kind"], ANYWHERE, path, "", {})
    metric_files.add(str(path), new)


def test_a_backlog_is_thinned_but_not_of_a_nan_or_a_watched_level(tmp_path):
    odd = {20_000: "nan", 30_000: "9"}
    rows = "".join(f"{step},{odd.get(step, 0.512345)}\n" for step in range(150_000))
    (path := tmp_path / "metrics.csv").write_text(f"step,train/loss\n{rows}")
    main = Follower(None)
    main.rules = [rules.parse("loss > 5")]
    with closing(MetricFiles(None)) as metric_files:
        reading(path, metric_files)
        found = metric_files.read(main, math.inf, to_the_end=False)
    assert [each.lines.rpartition("\n")[2] for each in found] == [
        "step=20000 train/loss=nan",
        "step=30000 train/loss=9",
    ]


def test_sources_of_one_series_make_one_curve_and_one_alert():
    main = Follower(None)
    main.analysis.add(Parser([]).sample("step=0 loss=2"), 0)
    with closing(MetricFiles(None)) as metric_files:
        for name in ("train.tfevents", "run.wandb", "lightning.csv"):
            reading(FILES / name, metric_files)
        assert len(metric_files.read(main, math.inf, to_the_end=False)) == 1
        stored = Follower(metric_files.checkpoint(main)).analysis
    assert sorted(stored.curves) == ["loss", "val/acc", "val_loss"]
    assert stored.curves["loss"].xs == list(range(60))


def test_a_resumed_run_goes_on_with_its_curve(tmp_path):
    main = Follower(None)
    with closing(MetricFiles(None)) as metric_files:
        for name, rows, born_at in (("a", "1,5\n2,4\n3,4\n", 0), ("b", "3,3\n4,2\n", 9e9)):
            (path := tmp_path / f"{name}.csv").write_text(f"step,loss\n{rows}")
            reading(path, metric_files, born_at)
            metric_files.read(main, math.inf, to_the_end=False)
        assert metric_files.merged(main.analysis).curves["loss"].ys == [5, 4, 3, 2]


def run(options, started_at=0, **facts):
    return Writer(f"python train.py {options}", started_at, folders={"/w"}, **facts)


@pytest.mark.parametrize(
    ("path", "settings", "writers", "expected"),
    [
        ("runs/events.out.tfevents.9.lab.77.0", "", [run(""), run("", pids={77})], 1),
        ("wandb/a.wandb", "", [run("", open_files={"/w/wandb/a.wandb"}), run("")], 0),
        ("out/seed_2/log.csv", "", [run("--seed 1"), run("--seed 2")], 1),
        ("version_1/metrics.csv", "seed: 2", [run("--seed 1"), run("--seed 2")], 1),
        ("version_0/metrics.csv", "lr: 0.001", [run("lr=1e-3"), run("lr=1e-4")], 0),
        ("a1/metrics.csv", "", [run(""), run("", mentions={"/w/a1"})], 1),
        ("metrics.csv", "", [run("", 0), run("", 20)], 0),
        ("metrics.csv", "", [run("", 5), run("", 0)], 1),
        ("version_1/metrics.csv", "", [run("--seed 1"), run("--seed 2")], None),
    ],
)
def test_whose_file_it_is(path, settings, writers, expected):
    found = owners(Candidate(f"/w/{path}", formats.of(path), 10, settings=settings), writers)
    assert found == (writers if expected is None else [writers[expected]])


def test_a_tie_holds_up_no_later_run_and_ends_with_a_rival():
    one, two, three = (Candidate(f"/w/v{n}/metrics.csv", Format.CSV, 10 + n) for n in range(3))
    a, b, later = run(""), run(""), run("", 8)
    a.ended_at, grown = 20, one._replace(written_at=21)
    a.tied = b.tied = {one.key: Tie(one, 2)}
    assert owners(two, [a, b, later]) == owners(grown, [a, b]) == [a, b]  # They may share one.
    a.tied[two.key] = Tie(two, 2)
    assert (owners(three, [a, b, later]), owners(grown, [a, b])) == ([later], [b])


def finder(folder, boundary):
    started_at = folder.stat().st_mtime
    return Finder(Writer("train", started_at, folders={str(folder)}), boundary, Writers())


def test_earlier_runs_and_data_are_left_alone(tmp_path):
    for name in ("old.csv", "log.csv"):
        (tmp_path / name).write_text("step,loss\n1,nan\n")
        os.utime(tmp_path / name, (1, 1))
    (tmp_path / "predictions.csv").write_text("id,loss\n1,nan\n")
    looking = finder(tmp_path, ANYWHERE)
    assert list(looking.find(is_last=True)) == []
    with (tmp_path / "log.csv").open("a") as file:
        file.write("1,0.5\n")
    ((found, start),) = looking.find(is_last=True)
    assert (found.kind, start["offset"]) == (Format.CSV, len("step,loss\n1,nan\n"))


def test_a_file_is_read_once_though_a_link_leads_to_it(tmp_path):
    looking = finder(tmp_path, ANYWHERE)
    (folder := tmp_path / "wandb/offline-run-1").mkdir(parents=True)
    (link := folder.with_name("latest-run")).symlink_to(folder.name)
    (folder / "run-a.wandb").write_bytes((FILES / "run.wandb").read_bytes())
    looking.writer.mentions |= {str(link), str(link / "run-a.wandb")}
    found = [file.path for _ in range(2) for file, _ in looking.find(is_last=True)]
    assert found == [str(folder / "run-a.wandb")]


def test_a_confined_job_gets_nothing_read_that_it_could_not_read(tmp_path):
    own, secret = tmp_path / "own", tmp_path / "secret"
    for folder in (own, secret):
        folder.mkdir()
    looking = finder(own, Boundary(own))
    (secret / "metrics.csv").write_text("step,loss\n1,7\n")
    (own / "runs").symlink_to(secret)
    (own / "metrics.csv").symlink_to(secret / "metrics.csv")
    (own / "mlflow.db").symlink_to(FILES / "mlflow.sqlite")
    os.mkfifo(own / "log.jsonl")
    assert list(looking.find(is_last=True)) == []
    for path in ("../secret/metrics.csv", "runs"):
        with pytest.raises(Refusal, match="outside"):
            looking.name(path)
