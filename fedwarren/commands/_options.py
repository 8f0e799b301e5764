"""Parameters that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import BAD_USAGE
from fedwarren.jobs.spec.disclosure import Disclosure

JobFile = Annotated[Path, typer.Argument(metavar="JOB", help="A job, in YAML or JSON.")]
SubmitterConfig = Annotated[
    Path, typer.Option("--config", metavar="FILE", help="A submitter.yaml.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
WorkerConfig = Annotated[Path, typer.Argument(metavar="CONFIG", help="A worker.yaml.")]
MonitorPort = Annotated[
    int | None,
    typer.Option(min=0, max=65_535, help="This replica's port for /health and /metrics."),
]
Data = Annotated[
    list[str], typer.Option(metavar="PARTY:DATASET=PATH", help="A party's table. Repeat it.")
]
Read = Annotated[
    list[str] | None,
    typer.Option(metavar="PARTY:DATASET.KEY=VALUE", help="How to read a table. Repeat it."),
]
Allow = Annotated[
    list[Disclosure] | None, typer.Option(help="A disclosure that all parties allow. Repeat it.")
]
Selected = Annotated[bool, typer.Option("--selected", help="Only the features that the job kept.")]
Format = Annotated[Literal["parquet", "csv"], typer.Option(help="Of the result tables.")]


def parse_datasets(data: list[str], read: list[str] | None) -> dict[str, dict[str, dict[str, Any]]]:
    """`--data` and `--read` as each dataset's keys, by party and dataset."""
    parties: dict[str, dict[str, dict[str, Any]]] = {}
    for option in data:
        names, _, path = option.partition("=")
        party, _, dataset = names.partition(":")
        if not (party and dataset and path):
            raise FedwarrenError(BAD_USAGE, f"Write `--data {option}` as PARTY:DATASET=PATH.")
        if dataset in parties.setdefault(party, {}):
            raise FedwarrenError(BAD_USAGE, f"`--data` gives {names} twice. Keep one.")
        parties[party][dataset] = {"path": path}
    for option in read or []:
        target, has_value, value = option.partition("=")
        names, _, key = target.partition(".")
        party, _, dataset = names.partition(":")
        if not (has_value and key and dataset):
            raise FedwarrenError(BAD_USAGE, f"Write `--read {option}` as PARTY:DATASET.KEY=VALUE.")
        if dataset not in parties.get(party, {}):
            raise FedwarrenError(BAD_USAGE, f"`--read` names {names}, which no `--data` gives.")
        _set_key(parties[party][dataset], key, value)
    return parties


def parse_own_datasets(data: list[str], read: list[str]) -> dict[str, dict[str, Any]]:
    """`--data` and `--read` as each dataset's keys, where they name no party."""
    datasets: dict[str, dict[str, Any]] = {}
    for name, paths in by_dataset("--data", data, "PATH").items():
        if len(paths) > 1:
            raise FedwarrenError(BAD_USAGE, f"`--data` gives {name} twice. Keep one.")
        datasets[name] = {"path": paths[0]}
    for option in read:
        target, has_value, value = option.partition("=")
        name, _, key = target.partition(".")
        if not (has_value and key and name in datasets):
            detail = f"Write `--read {option}` as DATASET.KEY=VALUE, for a dataset of `--data`."
            raise FedwarrenError(BAD_USAGE, detail)
        _set_key(datasets[name], key, value)
    return datasets


def by_dataset(flag: str, options: list[str], what: str) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for option in options:
        name, _, value = option.partition("=")
        if not (name and value) or ":" in name:
            raise FedwarrenError(BAD_USAGE, f"Write `{flag} {option}` as DATASET={what}.")
        values.setdefault(name, []).append(value)
    return values


def parse_dataset(path: Path, read: list[str] | None) -> dict[str, Any]:
    """The keys of a command's one table, whose `--read` names no party or dataset."""
    keys = {"path": str(path)}
    for option in read or []:
        key, has_value, value = option.partition("=")
        if not (key and has_value):
            raise FedwarrenError(BAD_USAGE, f"Write `--read {option}` as KEY=VALUE.")
        _set_key(keys, key, value)
    return keys


def _set_key(keys: dict[str, Any], key: str, value: str) -> None:
    """A key that takes a list may be given again, to add to it."""
    is_list = key in keys and key in ("missing", "rename", "names")
    keys[key] = f"{keys[key]},{value}" if is_list else value
