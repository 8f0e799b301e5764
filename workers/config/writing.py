"""What the commands that write configs share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import BAD_USAGE
from fedwarren.jobs.spec.remedies import as_yaml
from fedwarren.jobs.storage.files import atomic_file
from fedwarren.workers.tables.source import DatasetSource


def check_broker(url: str) -> None:
    if not url.startswith(("amqp://", "amqps://", "embedded://", "${")):
        raise FedwarrenError(BAD_USAGE, "The broker's URL must start with amqp:// or amqps://.")


def found_sources(party: str, datasets: Mapping[str, DatasetSource]) -> dict[str, DatasetSource]:
    """The datasets with whole paths, to files that exist."""
    sources = {name: source.resolved(Path.cwd()) for name, source in datasets.items()}
    for name, source in sources.items():
        if source.path and not source.path.exists():
            detail = f"There is no file {source.path} for {party}:{name}. Check the path."
            raise FedwarrenError(BAD_USAGE, detail)
    return sources


def write_config(path: Path, fields: dict[str, Any]) -> None:
    """Only its owner can read it, as the broker's URL holds a password."""
    with atomic_file(path, mode=0o600, replace=False) as file:
        file.write(as_yaml(fields).encode())
