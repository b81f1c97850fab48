import shutil
import threading
from types import SimpleNamespace

import pytest

from core import secrets
from core.errors import Refusal
from core.files.home import Home
from core.memory.index import MOST_FOLDERS, MOST_UNSAVED
from core.memory.memory import MANY_CARDS, Memory, _index_of, forget
from tests.prompts.support import save

CARD = "---\ntitle: Batch size\ntags: [gpu, 显存]\n---\nHalve it when memory runs out.\n"


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


def memory_of(home, quest=1):
    return Memory(home, SimpleNamespace(id=quest, person_id=1, stage=None))


@pytest.fixture
def memory(home):
    return memory_of(home)


def titles(memory, query):
    return [entry.title for entry in memory.search(query, None, None, 10)]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        pytest.param("dropout", ["Dropout", "Notes"], id="a title outranks a body"),
        pytest.param("dropout schedule", ["Dropout", "Notes"], id="any word is enough"),
        pytest.param("REGULARISED", ["Dropout"], id="case and endings"),
        pytest.param("ｄｒｏｐｏｕｔ", ["Dropout", "Notes"], id="full width"),
        pytest.param("resnet", ["过拟合"], id="the start of a word"),
        pytest.param("拟合", ["过拟合"], id="inside a Chinese word"),
        pytest.param("卡", ["过拟合"], id="one character"),
        pytest.param("ResNet50过拟合了吗", ["过拟合"], id="mixed"),
        pytest.param('NOT "dropout* (title:', ["Dropout", "Notes"], id="query syntax is text"),
        pytest.param("?!", [], id="no words"),
    ],
)
def test_search(memory, query, expected):
    memory.write("quest", "knowledge", "Dropout", "It regularises the head.", {})
    memory.write("global", "knowledge", "Notes", "We also tried dropout on the stem.", {})
    memory.write("quest", "episodes", "过拟合", "在两张卡上训练ResNet50时出现。", {})
    assert titles(memory, query) == expected


@pytest.mark.parametrize(
    ("content", "title"),
    [
        pytest.param("\ufeff" + CARD.replace("\n", "\r\n"), "Batch size", id="Windows"),
        pytest.param(CARD.replace("size", "size: 64"), "Batch size: 64", id="a colon"),
        pytest.param(CARD.replace("Batch size", "1.10"), "1.10", id="like a number"),
        pytest.param("# Batch size\nHalve it.", "Batch size", id="only a heading"),
        pytest.param("Halve it.", "note", id="only words"),
        pytest.param(CARD.replace("显存]", ""), "note", id="broken front matter"),
    ],
)
def test_cards_as_people_save_them(home, memory, content, title):
    save(home.quest(1) / "memory/knowledge/note.md", content)
    assert titles(memory, "halve") == [title]
    assert "Halve it" in memory.read(title).body


def test_a_card_in_another_encoding_says_so_and_is_not_overwritten(home, memory):
    path = save(home.quest(1) / "memory/knowledge/note.md", CARD.encode("gbk"))
    assert "not UTF-8" in memory.recent(None, None, 1)[0].gist
    memory.write("quest", "knowledge", "Note", "New.", {})
    assert path.read_bytes() == CARD.encode("gbk")


def test_only_the_same_title_replaces_a_card(memory):
    first, _ = memory.write("quest", "knowledge", "C tips", "Old.", {"source": "a book"})
    other, existed = memory.write("quest", "knowledge", "C++ tips", "Other.", {})
    assert not existed and other.path != first.path
    again, existed = memory.write("quest", "knowledge", "c tips", "New.", {"id": "forged"})
    assert existed and (again.id, again.fields["source"]) == (first.id, "a book")
    assert memory.read(first.id).body == "New." and memory.read(other.path).body == "Other."


def test_promoting_never_replaces_another_quests_card(home):
    for quest in (1, 2, 2):
        memory = memory_of(home, quest)
        memory.write("quest", "decisions", "Optimiser", f"From quest {quest}.", {})
        memory.promote("Optimiser")
    kept = sorted(entry.gist for entry in memory.recent("global", None, 10))
    assert kept == ["From quest 1.", "From quest 2."]


def test_links_and_titles_lead_nowhere_outside(home, memory):
    theirs = save(home.quest(2) / "memory/papers/plan.md", "Unpublished.")
    card, _ = memory.write("quest", "ideas", "../../../escape", "Words.", {})
    assert card.path == "memory/ideas/escape.md"
    (home.quest(1) / "memory/ideas/link.md").symlink_to(theirs)
    (home.quest(1) / "memory/papers").symlink_to(theirs.parent)
    assert titles(memory, "unpublished") == []
    with pytest.raises(Refusal, match="outside"):
        memory.write("quest", "papers", "Plan", "Mine.", {})
    with pytest.raises(Refusal, match="no card"):
        memory.read(str(theirs))


def test_a_quest_that_fell_out_of_the_index_is_read_again(home):
    for quest in range(1, MOST_FOLDERS + 3):
        save(home.quest(quest) / "memory/ideas/idea.md", f"# Idea {quest}")
        assert titles(memory_of(home, quest), "idea") == [f"Idea {quest}"]
    assert titles(memory_of(home, 1), "idea") == ["Idea 1"]


def test_the_saved_index_follows_edits_secrets_and_deletions(home, memory, monkeypatch):
    def restart():
        _index_of.cache_clear()

    monkeypatch.setattr(secrets, "_known", [])
    folder = home.quest(1) / "memory/ideas"
    for number in range(MOST_UNSAVED + 1):
        save(folder / f"{number}.md", f"# Idea {number}\nword{number}x")
    assert titles(memory, "word7x") == ["Idea 7"]
    (saved,) = (home.run / "memory").iterdir()
    written = saved.stat().st_mtime_ns
    restart()
    assert titles(memory, "word7x") == ["Idea 7"] and saved.stat().st_mtime_ns == written

    restart()
    save(folder / "7.md", "# Edited\nword7x")
    (folder / "8.md").unlink()
    secrets.guard("word100x")
    assert titles(memory, "word7x word8x word100x") == ["Edited"]
    assert b"word100x" not in saved.read_bytes() and b"word8x" not in saved.read_bytes()
    secrets.release("word100x")
    assert titles(memory, "word100x") == ["Idea 100"]

    saved.write_bytes(saved.read_bytes()[:5000])
    restart()
    assert titles(memory, "word9x") == ["Idea 9"]
    shutil.rmtree(home.quest(1))
    forget(home, 1, 1)
    assert b"Idea" not in saved.read_bytes()


def test_a_turn_among_many_cards_prepares_the_first_search(home, memory, monkeypatch):
    for number in range(MANY_CARDS + 1):
        save(home.quest(1) / f"memory/ideas/{number}.md", f"# Idea {number}\nword{number}x")
    for _ in ("with no saved index", "after a restart"):
        _index_of.cache_clear()
        memory.priority(6)
        for thread in threading.enumerate():
            if thread.name == "index":
                thread.join()
        assert any((home.run / "memory").iterdir())
        with monkeypatch.context() as ready:
            ready.delattr("core.memory.index.Index._load")
            assert titles(memory, "word7x") == ["Idea 7"]
