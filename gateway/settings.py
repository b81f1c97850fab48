"""Reads `config.toml` and the `QUESTGATE_*` variables, which win over it."""

import difflib
import socket
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any, Self, TypeVar, get_args

from pydantic import BaseModel, Field, PositiveFloat, ValidationError, model_validator
from pydantic_core import ErrorDetails
from pydantic_settings import (
    BaseSettings,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from core.acp.settings import AgentSettings
from core.agents.models import ModelSettings
from core.agents.models.registry import DEFAULT, table_of
from core.agents.models.settings import ModelName
from core.agents.speech import SpeechSettings
from core.errors import Refusal
from core.files.home import Home
from core.jobs.remote import RemoteName, RemoteSettings
from core.jobs.settings import DiskSettings, JobSettings
from core.jobs.shell import ShellSettings
from core.quests.spending import Limits
from core.research.settings import ResearchSettings
from core.settings import Names, Section
from core.store.settings import DatabaseSettings
from core.watch.settings import PatrolSettings
from gateway.config import syntax
from gateway.operations.logs import LogSettings
from prompts.settings import PromptSettings

M = TypeVar("M", bound=BaseModel)


class ServerSettings(Section):
    host: str = "127.0.0.1"
    port: int = Field(8750, ge=0, le=65535)
    machine: str = Field(default_factory=socket.gethostname, pattern=r"^[\w.-]+$")  # For --on.
    names: Names = ()  # Further host names under which browsers reach it.
    public_url: str | None = Field(None, pattern=r"^https?://[\w.:\[\]-]+/?$")  # For /console.


class MediaSettings(Section):
    largest_megabytes: PositiveFloat = 200
    speech: SpeechSettings | None = None


class RetentionSettings(Section):
    enabled: bool = True
    days: float = Field(90, ge=7)  # No platform repeats a message after a week.
    media_days: float = Field(14, ge=1)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="QUESTGATE_", env_nested_delimiter="__")

    server: ServerSettings = Field(default_factory=ServerSettings)
    database: DatabaseSettings = Field(default_factory=DatabaseSettings)
    model: ModelSettings | None = None
    models: dict[ModelName, ModelSettings] = Field(default_factory=dict)
    limits: Limits = Field(default_factory=Limits)
    media: MediaSettings = Field(default_factory=MediaSettings)
    patrol: PatrolSettings = Field(default_factory=PatrolSettings)
    jobs: JobSettings = Field(default_factory=JobSettings)
    disk: DiskSettings = Field(default_factory=DiskSettings)
    shell: ShellSettings = Field(default_factory=ShellSettings)
    remotes: dict[RemoteName, RemoteSettings] = Field(default_factory=dict)
    agents: AgentSettings = Field(default_factory=AgentSettings)
    prompts: PromptSettings = Field(default_factory=PromptSettings)
    research: ResearchSettings = Field(default_factory=ResearchSettings)
    retention: RetentionSettings = Field(default_factory=RetentionSettings)
    log: LogSettings = Field(default_factory=LogSettings)
    connectors: dict[str, dict[str, Any]] = Field(default_factory=dict)  # Each checks its own.

    @property
    def every_model(self) -> dict[str, ModelSettings]:
        return {DEFAULT: self.model, **self.models} if self.model else {}

    @model_validator(mode="after")
    def _models_exist(self) -> Self:
        if self.models and (self.model is None or DEFAULT in self.models):
            raise ValueError("write the default model as [model], and others as [models.NAME]")
        known = self.every_model
        named = {f"{table_of(name)}.fallback": each.fallback for name, each in known.items()}
        for key, name in (named | {"patrol.model": self.patrol.model}).items():
            if name and name not in known:
                advice = suggestion(name, known).removesuffix(".") if known else "Add [model]"
                raise ValueError(f"{key} needs a [models.{name}] table. {advice}")
        return self

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def load(home: Home) -> Settings:
    return complete(read(home))


def shared_url(home: Home) -> str | None:
    """The PostgreSQL URL, or None on SQLite. It works even while other settings are wrong."""
    chosen = complete({"database": read(home).get("database", {})}).database
    return chosen.address(home) if chosen.url else None


def read(home: Home) -> dict[str, Any]:
    """The file's tables as they are written."""
    try:
        text = home.config.read_text(encoding="utf-8-sig") if home.config.exists() else ""
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise Refusal(f"{home.config} is not UTF-8. Save it again in that encoding.") from None
    except tomllib.TOMLDecodeError as error:
        advice = syntax.advice(text, error)
        raise Refusal(f"{home.config} is not valid TOML: {error}. {advice}") from None
    except OSError as error:
        raise Refusal(f"The settings cannot be read: {error}") from None


def complete(tables: Mapping[str, Any]) -> Settings:
    """These tables, checked, with the variables and the defaults."""
    try:
        return Settings(**tables)
    except ValidationError as error:
        raise _explained(error, Settings, ()) from None
    except SettingsError as error:
        raise Refusal(f"The settings cannot be read: {error}") from None


def check(model: type[M], table: Mapping[str, Any], *where: str) -> M:
    try:
        return model.model_validate(table)
    except ValidationError as error:
        raise _explained(error, model, where) from None


def variable_for(table: str, key: str) -> str:
    """The name of the variable that wins over this key of a table such as "connectors.qq"."""
    return f"QUESTGATE_{table}.{key}".replace(".", "__").upper()


def suggestion(name: str, known: Iterable[str]) -> str:
    known = sorted(known)
    close = difflib.get_close_matches(name, known, 1)
    return f"Did you mean {close[0]}?" if close else f"The choices are: {', '.join(known)}."


def _explained(error: ValidationError, model: type[BaseModel], where: tuple[str, ...]) -> Refusal:
    lines = [f"  {_problem(problem, model, where)}" for problem in error.errors()]
    return Refusal(
        "\n".join(["Correct these settings in config.toml, or their variables:", *lines])
    )


def _problem(problem: ErrorDetails, model: type[BaseModel], where: tuple[str, ...]) -> str:
    """Never shows the value, which may be a secret."""
    path = [str(step) for step in problem["loc"]]
    key = ".".join([*where, *path]) or "config.toml"
    if problem["type"] == "missing":
        return f"{key} is missing. Add it, or remove its table."
    if problem["type"] != "extra_forbidden":
        return f"{key}: {problem['msg'].removeprefix('Value error, ')}."
    for step in path[:-1]:
        kind = model.model_fields[step].annotation if step in model.model_fields else None
        sections = (k for k in (kind, *get_args(kind)) if isinstance(k, type))
        model = next((k for k in sections if issubclass(k, BaseModel)), model)
    return f"{key} is not a setting. {suggestion(path[-1], model.model_fields)}"
