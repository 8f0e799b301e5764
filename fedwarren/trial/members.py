"""A trial federation, with every member's keys and config made on one machine."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import BAD_USAGE
from fedwarren.jobs.keys.folder import KeyFolder
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.jobs.spec.documents import parse_document, suggestion
from fedwarren.jobs.spec.fields import Model, Name
from fedwarren.jobs.spec.kinds import JOB_KINDS, Job
from fedwarren.jobs.spec.remedies import role_keys
from fedwarren.workers.config.roles import roles_from
from fedwarren.workers.config.writing import check_broker, found_sources, write_config
from fedwarren.workers.ledger.allowance import UNLIMITED, Budget
from fedwarren.workers.tables.source import DatasetSource

SUBMITTER = "submitter"
NO_LIMITS = {"jobs": UNLIMITED, "queries": UNLIMITED, "vertical_jobs": UNLIMITED}

# By party and dataset: a path, or the dataset's keys as in a worker's config.
Datasets = Mapping[str, Mapping[str, str | PathLike[str] | Mapping[str, Any]]]


class _Request(Model):
    data: dict[Name, dict[Name, DatasetSource]]
    allow: list[Disclosure]
    federation: Name


@dataclass(frozen=True)
class Trial:
    workers: dict[str, Path]
    submitter: Path


def create_trial(
    folder: Path,
    datasets: Datasets,
    broker: str,
    jobs: Sequence[Job],
    *,
    allow: Iterable[str] = (),
    format: str = "parquet",
    out: Path | None = None,
    federation: str | None = None,
    submitter: str = SUBMITTER,
    is_unlimited: bool = False,
) -> Trial:
    """Every party trusts the others, and offers every column of the datasets that the jobs use.

    Their ids and labels are those of the jobs.
    """
    fields = {
        "data": datasets,
        "allow": list(allow),
        "federation": federation or secrets.token_hex(4),
    }
    request = parse_document(fields, _Request, "The arguments", BAD_USAGE)
    for job in jobs:
        check_given(job, datasets)
    parties = sorted(request.data)
    sources = {party: found_sources(party, request.data[party]) for party in parties}
    _check_places(folder, [*parties, submitter], "results" if out is None else "", broker)
    roles = {party: roles_from(jobs, party, sources[party]) for party in parties}

    keys = {name: KeyFolder(folder / name / "keys") for name in [*parties, submitter]}
    certificates = {name: own.create(name) for name, own in keys.items()}
    for name, own in keys.items():
        for other in certificates.keys() - {name}:
            own.trust(certificates[other])

    budget = NO_LIMITS if is_unlimited else Budget().model_dump(mode="json")
    results = "../results" if out is None else str(out.absolute())
    shared = {"broker": broker, "federation": request.federation, "keys": "keys"}
    trial = Trial(
        {party: folder / party / "worker.yaml" for party in parties},
        folder / submitter / "submitter.yaml",
    )
    write_config(trial.submitter, {"version": 1, "name": submitter, **shared, "results": results})
    for party, path in trial.workers.items():
        policy = {
            "submitters": [submitter],
            "peers": [peer for peer in parties if peer != party],
            "kinds": _kinds(jobs, party),
            "disclosures": [each.value for each in request.allow],
            "datasets": {
                name: {
                    "columns": "all",
                    **role_keys(each.id, each.labels, each.weights),
                    "budget": dict(budget),
                }
                for name, each in roles[party].items()
            },
        }
        own_fields = {"ledger": "ledger.db", "results": {"path": results, "format": format}}
        places = {
            name: source.model_dump(mode="json", exclude_defaults=True)
            for name, source in sources[party].items()
        }
        own_fields |= {"datasets": places, "policy": policy}
        write_config(path, {"version": 1, "name": party, **shared, **own_fields})
    return trial


def check_given(job: Job, datasets: Datasets) -> None:
    for party in job.parties:
        for name in job.datasets:
            if name not in datasets.get(party, {}):
                hint = suggestion(party, list(datasets)) if party not in datasets else ""
                detail = f"The job needs `--data {party}:{name}=PATH`, which is not given.{hint}"
                raise FedwarrenError(BAD_USAGE, detail)


def _kinds(jobs: Sequence[Job], party: str) -> list[str]:
    asked = {job.kind for job in jobs if party in job.parties}
    return [kind for kind, model in JOB_KINDS.items() if model.is_offered_unasked or kind in asked]


def _check_places(folder: Path, members: list[str], reserved: str, broker: str) -> None:
    names = [name.lower() for name in [*members, reserved]]
    if len(members) < 3:
        raise FedwarrenError(BAD_USAGE, "Give data for two parties or more.")
    check_broker(broker)
    for name in members:
        if names.count(name.lower()) > 1:
            raise FedwarrenError(
                BAD_USAGE, f"The name '{name}' is taken. Call that party otherwise."
            )
        if (folder / name).exists():
            detail = f"{folder / name} exists, and may hold keys. Use a new folder."
            raise FedwarrenError(BAD_USAGE, detail)
