"""The settings that submitters and workers share, and a submitter's own."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, SecretStr, model_validator

from fedwarren.jobs.spec.documents import load_document
from fedwarren.jobs.spec.fields import Model, Name, Version


def from_environment(text: Any) -> Any:
    def look_up(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise ValueError(f"the environment variable {match[1]} is not set")
        return os.environ[match[1]]

    return re.sub(r"\$\{(\w+)\}", look_up, text) if isinstance(text, str) else text


# Text that may hold a password. `${NAME}` in it is read from the environment.
Secret = Annotated[SecretStr, BeforeValidator(from_environment)]


# The keys that only a worker's config has.
WORKER_KEYS = frozenset(
    [
        "ledger",
        "datasets",
        "policy",
        "monitor",
        "log_format",
        "peer_timeout",
        "shutdown_grace",
        "keep_days",
        "jobs_at_once",
    ]
)


def is_workers(keys: Iterable[str]) -> bool:
    """Whether a config is meant for a worker. One misspelt key does not change the answer."""
    return not WORKER_KEYS.isdisjoint(keys)


class _AnyConfig(BaseModel, extra="allow", defer_build=True):
    pass


def is_workers_file(config: Path) -> bool:
    return is_workers(load_document(config, _AnyConfig).model_extra or {})


class MemberSettings(Model):
    """Who a member of a federation is, and how it reaches the others."""

    version: Version = "1"
    name: Name
    broker: Secret
    ca_file: Path | None = None
    federation: Name | None = None
    keys: Path = Path("keys")

    @classmethod
    def load(cls, path: Path) -> Self:
        settings = load_document(path, cls)
        return settings.model_copy(update=settings._paths_from(path.absolute().parent))

    def _paths_from(self, folder: Path) -> dict[str, Any]:
        """The fields that hold paths, with relative ones taken from the config's folder."""
        return {
            name: folder / value.expanduser() for name, value in self if isinstance(value, Path)
        }


class SubmitterSettings(MemberSettings):
    """A submitter.yaml."""

    journal: Path = Path("journal.db")
    results: Path | None = None

    @model_validator(mode="before")
    @classmethod
    def _check_is_no_workers(cls, fields: Any) -> Any:
        if is_workers(fields):
            raise ValueError("this is a worker's config. Give a submitter.yaml")
        return fields
