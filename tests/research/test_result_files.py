"""Which numbers a result file bears out."""

import contextlib

import pytest

from core.errors import Refusal
from core.research import matching, result_files


def held(files, metric, given, arm="run"):
    found = [each for name, text in files.items() for each in result_files.read(name, text)]
    return matching.check({metric: given}, found, {}, arm)[metric]


@pytest.mark.parametrize(
    ("name", "text", "given", "is_there"),
    [
        ("r.json", '{"ece": 0.0299}', 0.00299, False),
        ("r.json", '{"ece": 0.029912}', 0.0299, True),
        ("r.json", '{"ece": 0.034}', 0.03, False),
        ("r.json", '{"ece": 0.0299, "lr": 0.00299}', 0.00299, False),
        ("r.json", '{"ece": {"mean": 0.03, "std": 0.002}}', 0.002, False),
        ("r.json", '{"ece": {"0": 0.03, "1": 0.04}, "x": 1}', [0.03, 0.04], True),
        ("r.json", '{"ece": 0.03}', [0.03, 0.03], False),
        ("r.json", '{"expected_calibration_error": 2.5e-05}', 0.000025, True),
        ("r.jsonl", '{"test_ece": 0.03}\n{"test_ece": 0.04, "acc": 0.9}', 0.9, False),
        ("r.csv", "seed,ece\n1,0.030\n2,0.041", [0.03, 0.041], True),
        ("r.csv", "seed,ece\n1,0.030\n2,0.041", 2, False),
        ("r.csv", "metric,value\nece,0.03\nacc,0.9", 0.9, False),
        ("1.log", "epoch 3 | loss=0.5 | ECE: 2.99%", 0.0299, True),
        ("1.log", "epoch 3 | loss=0.5 | ECE: 2.99%", 0.5, False),
        ("1.log", "{'ece': np.float64(0.03), 'n': 5}", 0.03, True),
        ("1.log", "ece [0.03, 0.04]", [0.04, 0.03], True),
        ("1.log", "ece=-0.03", 0.03, False),
        ("1.log", "ece=−0.5", -0.5, True),
        ("r.csv", "seed;ece\n1;0.03", 0.03, True),
        ("r.txt", "0.03\n", 0.03, True),
        ("r.json", '{"nll": 0.03}', 0.03, False),
        ("r.json", '{"ece": NaN, "brier": 0.03}', 0.03, False),
        ("1.log", "ece: nan acc: 0.9", 0.9, False),
        ("1.log", "ece 0.03 ± 0.002", 0.002, False),
        ("r.json", '{"ece": 0.03, "ece_top5": 0.01}', 0.01, False),
        ("r.json", '{"train": {"ece": 0.01}, "test": {"ece": 0.03}}', 0.01, False),
        ("r.json", '{"baseline": {"ece": 0.01}, "soft": {"ece": 0.03}}', 0.01, False),
    ],
)
def test_a_number_is_held_to_its_file(name, text, given, is_there):
    with contextlib.nullcontext() if is_there else pytest.raises(Refusal):
        held({name: text}, "ece", given)


BY_CLASS = """\
              precision    recall  f1-score   support
           0       0.98      0.99      0.99        88
    accuracy                           0.94       179
   macro avg       0.95      0.93      0.92       179
"""


@pytest.mark.parametrize(
    ("text", "metric", "right", "wrong"),
    [
        (BY_CLASS, "macro_f1", 0.92, 0.95),
        ('{"piqa": {"acc,none": 0.62, "acc_norm,none": 0.65}}', "piqa_acc", 0.62, 0.65),
        ("peak memory 11.2 GB, batch 64", "peak_memory_gb", 11.2, 64),
    ],
)
def test_the_closest_label_wins(text, metric, right, wrong):
    assert held({"out.txt": text}, metric, right).mean == right
    with pytest.raises(Refusal):
        held({"out.txt": text}, metric, wrong)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("r.json", '{"train": {"acc": 0.99}, "test": {"acc": 0.91, "f1": 0.8}}'),
        ("r.json", '{"accuracy": {"train": 0.99, "test": 0.91}, "f1": {"test": 0.8}}'),
        ("r.json", '{"trainAccuracy": 0.99, "testAccuracy": "91%", "test_acc5": 0.8}'),
        ("r.json", '[{"split": "train", "acc": 0.99}, {"split": "test", "acc": 0.91}]'),
        ("r.json", '{"train_acc": 0.99, "eval_accuracy": 0.91, "val_acc": 0.8}'),
        ("r.jsonl", '{"split": "train", "acc": 0.99}\n{"split": "test", "acc": 0.91, "lr": 0.8}'),
        ("r.csv", "split,acc,f1\ntrain,0.99,0.9\ntest,0.91,0.8"),
        ("r.csv", "metric,train,test\nacc,0.99,0.91\nf1,0.9,0.8"),
        ("r.csv", "n,split,metric,value\n1,train,acc,0.99\n2,test,acc,0.91\n3,test,f1,0.8"),
        ("r.csv", "Results, final\r\n\r\nsplit;acc;f1\r\ntrain;0,99;0,9\r\ntest;0,91;0,8\r\n"),
        ("r.tsv", "\tacc\tf1\ntrain\t0.99\t0.9\ntest\t0.91\t0.8"),
        (
            "r.md",
            "| Split | Acc | F1 |\n|--|--|--|\n| Train | 0.99 | 1 |\n| Test | **0.91** | 0.8 |",
        ),
        ("r.yaml", "train:\n  acc: 0.99\ntest:\n  acc: 0.91\n  f1: 0.8"),
        ("r.json", '{\n "test": {\n  "acc": 0.91,\n },\n "train": {\n  "acc": 0.99,\n }\n}'),
        ("r.txt", "        acc   f1\ntrain  0.99  0.9\ntest   0.91  0.8"),
        ("train.log", "train loss 0.1 acc 0.99 | test loss 0.8 acc 0.91"),
        ("train.log", "[train] acc=0.99\n[test] epoch=3 loss=0.8 acc=\x1b[1m0.91\x1b[0m"),
        ("train.log", "train_acc=0.99 acc=tensor(0.9100) f1=0.8"),
        ("1.log", "Training accuracy is 0.99\nTest accuracy after epoch 3: 0.91"),
        ("1.log", "Accuracy on the 10000 test images: 91 %"),
        ("1.log", "Test: Acc@1 0.91 Acc@5 0.99"),
        ("1.log", "test top-1 accuracy: 0.91, top-5 accuracy: 0.99"),
        ("1.log", "训练集准确率：0.99，测试集准确率：0.91，损失：0.8"),
    ],
)
def test_a_file_says_which_split_and_metric_each_number_is(name, text):
    assert held({name: text}, "test_acc", 0.91).seeds == [0.91]
    for wrong in (0.99, 0.8, 3):
        with pytest.raises(Refusal):
            held({name: text}, "test_acc", wrong)


def test_a_refusal_says_what_the_number_is_instead():
    with pytest.raises(Refusal, match=r"nothing of that name, and has 0.99 under “train / acc”"):
        held({"r.json": '{"train": {"acc": 0.99}}'}, "test_acc", 0.99)


@pytest.mark.parametrize(
    "files",
    [
        {"r.csv": "seed,acc\n2,0.9\n1,0.7\n3,0.6"},
        {"r.csv": "mix,seed,acc\n0,1,0.9\n0,2,0.5\n0,3,0.6\n1,1,0.7\n1,2,0.9\n1,3,0.6"},
        {"r.csv": "metric,seed_1,seed_2,seed_3\nacc,0.7,0.9,0.6"},
        {"r.csv": "seed,acc\n2.0,0.9\n1.0,0.7\n3.0,0.6"},
        {"1.log": "[{'seed': 1, 'acc': 0.7}, {'seed': 2, 'acc': 0.9}, {'seed': 3, 'acc': 0.6}]"},
        {"r.csv": "run,acc\nmix_seed1,0.7\nmix_seed2,0.9\nmix_seed3,0.6"},
        {"r.json": '{"seeds": [3, 1, 2], "acc": [0.6, 0.7, 0.9]}'},
        {"r.json": '{"acc_by_seed": {"1": 0.7, "2": 0.9, "3": 0.6}}'},
        {"r.json": '{"seed1": {"acc": 0.7}, "seed2": {"acc": 0.9}, "seed3": {"acc": 0.6}}'},
        {"1.log": "seed=1\nacc=0.2\nacc=0.7\nseed=2\nacc=0.9\nseed=3\nacc=0.1\nacc=0.6"},
        {"1.log": "seed 1: acc 0.7\nseed 2: acc 0.9\nseed 3: acc 0.6"},
        {
            "seed_01/r.json": '{"acc": 0.7}',
            "r-seed2.json": '{"acc": 0.9}',
            "r.json": '{"config": {"seed": 3}, "acc": 0.6}',
        },
    ],
)
def test_values_keep_their_seeds_in_any_order_and_none_can_be_dropped(files):
    assert held(files, "acc", [0.9, 0.6, 0.7]).by_seed == {"1": 0.7, "2": 0.9, "3": 0.6}
    for best in (0.9, [0.9, 0.7]):
        with pytest.raises(Refusal, match="one value for each of the seeds"):
            held(files, "acc", best)


def test_a_mean_stands_for_its_seeds_and_a_diverged_seed_is_named():
    measured = held({"r.csv": "seed,acc\n1,0.7\n2,nan\n3,0.9"}, "acc", 0.8)
    assert (measured.by_seed, measured.lost_seeds) == ({"1": 0.7, "3": 0.9}, ["2"])


def test_seeds_of_two_settings_are_not_mixed():
    files = {"r.csv": "method,seed,acc\nmix,1,0.7\nmix,2,0.6\ncut,1,0.5\ncut,2,0.9"}
    with pytest.raises(Refusal):
        held(files, "acc", [0.7, 0.9])
