"""What a keyboard, a file's name or its encoding does to a message."""

import base64

import pytest

from core.files.boundary import safe_name
from core.jobs.typography import restore
from core.text.language import is_chinese


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("python t.py —lr 3 –seed=1 –v", "python t.py --lr 3 --seed=1 -v"),
        ("python -c “print(‘你好’)”", "python -c \"print('你好')\""),
        ("t.py —name=“a b” —json ‘{“a”: 1}’", 't.py --name="a b" --json \'{"a": 1}\''),
        ("cut -d’,’ -f1 && git checkout — a.py", "cut -d',' -f1 && git checkout -- a.py"),
        ("bash -c “t.py —lr 3”", 'bash -c "t.py --lr 3"'),
        (
            "ls –la && sudo /bin/rm –rf a | tar –xzvf b",
            "ls -la && sudo /bin/rm -rf a | tar -xzvf b",
        ),
        ("rsync –avzhP –delete a b; ls –all", "rsync -avzhP --delete a b; ls --all"),
        ("find . –name a –maxdepth 2 && make –j8", "find . -name a -maxdepth 2 && make -j8"),
        ("python t.py ls –lr 3 –n_layers 2", "python t.py ls --lr 3 --n_layers 2"),
        ("bash t.sh –lr 3; bash –lc “ls –lh”", 'bash t.sh --lr 3; bash -lc "ls -lh"'),
        ("tar –create –file a.tar b", "tar --create --file a.tar b"),
        ("git clone –bare a && git rebase –skip", "git clone --bare a && git rebase --skip"),
        ("curl –fail –sSL a; rm –dir b", "curl --fail -sSL a; rm --dir b"),
        ("/bin/bash t.sh –lr 3", "/bin/bash t.sh --lr 3"),
        ("ssh –tt box python t.py –seed 1", "ssh -tt box python t.py --seed 1"),
        ("watch python t.py –lr 3", "watch python t.py --lr 3"),
        ("find . –exec python t.py –lr 3 {} +", "find . -exec python t.py --lr 3 {} +"),
        ("`ls *.py`", "ls *.py"),
        ("`cd a`\n`ls —all`", "cd a\nls --all"),
        ("```cd a\necho `date` b```", "cd a\necho `date` b"),
        ("```bash\nls\n```", "ls"),
        ("`which python` t.py `date`", None),
        ("echo ‘it’s’", "echo 'it’s'"),
        ("echo it’s Ann’s — really", None),
        ("echo 他说“你好”——再见 a—b.txt 1–5", None),
        ("""grep '“a” —b' "‘c’ —d" \\“e # “f”""", None),
        ("cat <<END\n“a” —b\nEND", None),
        ("echo “never closed", None),
    ],
)
def test_a_command_is_restored_only_where_it_cannot_be_meant(typed, meant):
    assert restore(typed) == (meant or typed)


async def test_run_shows_and_runs_what_was_meant(world, ann):
    await ann.asks("/run printf ‘<%s>’ —lr “a b”", "printf '<%s>' --lr \"a b\"")
    await ann.sees("<--lr><a b>")
    await ann.asks("/rerun 1 —tag “c d”", '--tag "c d"')


@pytest.mark.parametrize(
    "name", ["plot(1)[a].png", ".env", "__init__.py", "हिन्दी.txt", "ข้อมูล.csv", "结果（二）.csv"]
)
def test_a_name_is_kept(name):
    assert safe_name(name) == name


async def test_an_empty_file_arrives_with_the_rest(world, ann):
    contents = {"__init__.py": b"", ".env": b"A=1"}
    files = [{"name": n, "content": base64.b64encode(c).decode()} for n, c in contents.items()]
    status, answer = await world.http("POST", "/api/chat", json={"text": "Hi", "files": files})
    assert status < 300, answer
    await world.settle()
    saved = (world.home.quest(1) / "userfiles").iterdir()
    assert {path.name: path.read_bytes() for path in saved} == contents
    await ann.asks("/jobs")
    await world.http("POST", "/api/notify", json={"text": "Done", "files": files})
    await ann.sees("Done\n__init__.py was not sent: it is empty.")
    await ann.sees(".env")


async def test_a_photo_takes_the_next_number_and_replaces_none(world, ann):
    await ann.asks("Hi", "Heard")
    (folder := world.home.quest(1) / "userfiles").mkdir(parents=True)
    for name in ("photo.jpg", *(f"photo-{n}.jpg" for n in range(2, 300))):
        (folder / name).write_text(name)
    ann.sends_file("", b"new", "image")
    await ann.sees("userfiles/photo-300.jpg")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/auto Reproduce the 注意力机制 baseline on CIFAR-10", False),
        ("Explain 知识蒸馏", False),
        ("文心一言 is the model to compare with", False),
        ("Translate “我的模型在哪里？”", False),
        ("/run python t.py --data /data/实验/训练集.csv", False),
        ("Plot 我的结果.csv", False),
        ("你好", True),
        ("/状态", True),
        ("/new 复现 ResNet baseline", True),
        ("帮我 fine-tune Llama on GSM8K with LoRA", True),
        ("learning rate 是多少？", True),
        ("看看train.py有没有问题", True),
        ("这是什么错\n" + "RuntimeError: the size of a tensor is not right\n" * 9, True),
    ],
)
def test_a_borrowed_term_does_not_decide_the_language(text, expected):
    assert is_chinese(text) == expected


async def test_one_chinese_term_leaves_the_chat_in_english(ann):
    await ann.asks("Reproduce the 注意力机制 baseline", "Heard")
    await ann.asks("/jobs", "There are no jobs yet")
    await ann.asks("帮我看看 baseline", "Heard")
    await ann.asks("/jobs", "还没有作业")
