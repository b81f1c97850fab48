"""One person's personas and councils: TOML files of their own, laid over those that are shipped."""

import contextlib
import hashlib
import threading
import tomllib
from collections.abc import MutableMapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from pydantic import ValidationError

from core.council.handovers import problems
from core.council.personas import Persona, folded
from core.council.templates import Council
from core.errors import Missing, Refusal
from core.files.boundary import Boundary
from core.text.language import Phrase

D = TypeVar("D", Persona, Council)

UNKNOWN = Phrase(
    "There is no {kind} {id}. The choices are: {known}.", "没有名为 {id} 的{kind}。可选：{known}。"
)
BROKEN = Phrase("{file} cannot be used: {cause}", "{file} 无法使用：{cause}")
NOT_UTF8 = Phrase("save it again as UTF-8", "请用 UTF-8 编码重新保存")
OTHER_ID = Phrase("its id, {id}, differs from its file's name", "其中的 id（{id}）与文件名不一致")
SHIPPED = Phrase(
    "{id} comes with questgate, so it cannot be deleted. Disable it instead.",
    "{id} 是 questgate 自带的，不能删除。可以将它停用。",
)
CHANGED = Phrase(
    "{id} was changed or deleted elsewhere since you opened it, so nothing was saved.",
    "打开之后，{id} 已在别处被修改或删除，因此没有保存。",
)
NEW = "new"  # The revision of a file that is not there.
_SAVING = threading.Lock()
_KINDS = {Persona: Phrase("persona", "角色"), Council: Phrase("council", "智囊团")}


class Outdated(Refusal):
    """The file is no longer the one that was edited."""


@dataclass
class Contents(Generic[D]):
    usable: dict[str, D] = field(default_factory=dict)
    broken: dict[str, Phrase] = field(default_factory=dict)  # One bad file spoils no other.
    own: set[str] = field(default_factory=set)

    @property
    def ids(self) -> set[str]:
        return {*self.usable, *self.broken}


class DocumentFolder(Generic[D]):
    """The files of one kind. Methods block."""

    def __init__(self, kind: type[D], shipped: Path, own: Path) -> None:
        self._kind: type[D] = kind
        self._shipped, self._own = shipped, own
        self.record_kind: Literal["member", "council"] = "member" if kind is Persona else "council"

    def read(self) -> Contents[D]:
        contents: Contents[D] = Contents(own=set(_files(self._own)))
        for id, path in self._paths().items():
            try:
                contents.usable[id] = self._load(id, path)
            except Refusal as refusal:
                assert isinstance(refusal.text, Phrase)
                contents.broken[id] = refusal.text
        return contents

    def get(self, id: str) -> D:
        return self._load(folded(id), self._path(id))

    def shipped(self, id: str) -> D | None:
        path = _files(self._shipped).get(folded(id))
        return self._load(folded(id), path) if path else None

    def has(self, id: str) -> bool:
        return folded(id) in self._paths()

    def is_own(self, id: str) -> bool:
        return folded(id) in _files(self._own)

    def revisions(self) -> dict[str, str]:
        """By id. One changes whenever its file does, however that was edited."""
        found = {}
        for id, path in self._paths().items():
            with contextlib.suppress(OSError):
                found[id] = hashlib.sha256(path.read_bytes()).hexdigest()[:16]
        return found

    def revision(self, id: str) -> str:
        return self.revisions().get(folded(id), NEW)

    def save(self, document: D, revision: str | None = None) -> None:
        """With a `revision`, only over that one."""
        with _SAVING:
            if revision and revision != self.revision(document.id):
                raise Outdated(CHANGED(id=document.id))
            self._write(document)

    def _write(self, document: D) -> None:
        """Write only what changed, so that a file keeps its comments."""
        import tomlkit

        table, before = tomlkit.document(), {}
        if path := self._paths().get(document.id):
            with contextlib.suppress(Refusal):
                before = self._load(document.id, path).model_dump(exclude_defaults=True)
                table = tomlkit.parse(path.read_text(encoding="utf-8-sig"))
        _amend(table, before, document.model_dump(exclude_defaults=True))
        name = path.name if path else f"{document.id}.toml"
        Boundary(self._own.resolve()).write(name, tomlkit.dumps(table).encode())

    def delete(self, id: str) -> bool:
        """Returns whether a shipped file of that id has come back in its place."""
        if (path := self._path(id)).parent != self._own:
            raise Refusal(SHIPPED(id=id))
        path.unlink()
        return self.has(id)

    def _paths(self) -> dict[str, Path]:
        return _files(self._shipped) | _files(self._own)

    def _path(self, id: str) -> Path:
        if folded(id) not in (paths := self._paths()):
            raise Missing(UNKNOWN(kind=_KINDS[self._kind], id=id[:60], known=", ".join(paths)))
        return paths[folded(id)]

    def _load(self, id: str, path: Path) -> D:
        cause: object
        try:
            table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            document = self._kind.model_validate({"id": id} | table)
            if document.id == id:
                return document
            cause = OTHER_ID(id=document.id)
        except UnicodeDecodeError:
            cause = NOT_UTF8
        except ValidationError as error:
            cause = problems(error)
        except (OSError, tomllib.TOMLDecodeError) as error:
            cause = error
        raise Refusal(BROKEN(file=f"{path.parent.name}/{path.name}", cause=cause))


class CouncilLibrary:
    def __init__(self, shipped: Path, own: Path) -> None:
        self.personas = DocumentFolder(Persona, shipped / "personas", own / "personas")
        self.councils = DocumentFolder(Council, shipped / "councils", own / "councils")


def _files(folder: Path) -> dict[str, Path]:
    """By id. Editors leave hidden copies, which do not count."""
    paths = sorted(folder.glob("*.[tT][oO][mM][lL]"))
    return {folded(path.stem): path for path in paths if not path.name.startswith(".")}


def _amend(table: MutableMapping[str, Any], before: dict[str, Any], after: dict[str, Any]) -> None:
    for key in before.keys() - after.keys():
        table.pop(key, None)
    for key, value in after.items():
        if isinstance(value, dict) and key in table:
            _amend(table[key], before.get(key, {}), value)
        elif value != before.get(key):
            table[key] = value
