"""Makes one member's keys and config, on its own machine."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import BAD_USAGE
from fedwarren.jobs.keys.folder import KeyFolder
from fedwarren.jobs.keys.identity import Certificate
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.jobs.spec.documents import suggestion
from fedwarren.jobs.spec.fields import VERSION, Columns, Model, Name
from fedwarren.jobs.spec.kinds import Job
from fedwarren.workers.config.writing import check_broker, found_sources, write_config
from fedwarren.workers.tables.source import DatasetSource

WORKER, SUBMITTER = "worker.yaml", "submitter.yaml"


class Member(Model):
    """What an organisation says of itself. One that has no `data` only submits jobs."""

    name: Name
    broker: str = Field(repr=False)
    ca_file: Path | None
    federation: Name | None
    data: dict[Name, DatasetSource]
    id: dict[Name, Columns]
    submitter: list[Name]
    allow: list[Disclosure]
    format: Literal["parquet", "csv"]


def draft_configs(member: Member, jobs: list[Job], folder: Path) -> dict[str, dict[str, Any]]:
    """The fields of the member's configs, by file name."""
    check_broker(member.broker)
    shared: dict[str, Any] = {"version": VERSION, "name": member.name, "broker": member.broker}
    if member.ca_file:
        shared["ca_file"] = _seen_from(folder, member.ca_file)
    if member.federation:
        shared["federation"] = member.federation
    is_party = any(member.name in job.parties for job in jobs)
    if not (is_party or member.data or member.submitter or member.allow or member.id):
        return {SUBMITTER: shared}

    from fedwarren.workers.config.least_rights import least_policy

    _check_fits(member, jobs)
    sources = found_sources(member.name, member.data)
    policy = least_policy(member.name, jobs, sources, member.id, member.submitter, member.allow)
    datasets = {
        name: source.model_dump(mode="json", exclude_defaults=True)
        | ({"path": _seen_from(folder, source.path)} if source.path else {})
        for name, source in sources.items()
    }
    results = {"path": "results", "format": member.format}
    configs = {WORKER: shared | {"results": results, "datasets": datasets, "policy": policy}}
    if member.name in member.submitter:
        configs[SUBMITTER] = shared | {"results": "results"}
    return configs


def create_member(name: str, configs: dict[str, dict[str, Any]], keys: KeyFolder) -> Certificate:
    """Write the configs beside the keys. An identity that is already there is kept."""
    paths = {keys.path.parent / file: fields for file, fields in configs.items()}
    for path in paths:
        if path.exists():
            detail = f"{path} exists. Edit it, or remove it first: the keys will be kept."
            raise FedwarrenError(BAD_USAGE, detail)
    certificate = keys.keyring().identity.certificate if keys.has_identity else keys.create(name)
    if certificate.name != name:
        detail = f"{keys.path} holds the key of {certificate.name}. Give {name} another `--out`."
        raise FedwarrenError(BAD_USAGE, detail)
    for path, fields in paths.items():
        write_config(path, fields)
    return certificate


def _check_fits(member: Member, jobs: list[Job]) -> None:
    if not jobs:
        raise FedwarrenError(BAD_USAGE, "Give the job that the policy should allow, as `--job`.")
    for job in jobs:
        if member.name not in job.parties:
            detail = f"{member.name} is not one of the {job.kind} job's `parties`."
            raise FedwarrenError(BAD_USAGE, detail + suggestion(member.name, job.parties))
    used = [name for job in jobs for name in job.datasets]
    for name in [*member.data, *member.id]:
        if name not in used:
            detail = f"No `--job` uses a dataset '{name}'.{suggestion(name, used)}"
            raise FedwarrenError(BAD_USAGE, detail)
    for name in used:
        if name not in member.data:
            detail = f"The job needs `--data {name}=PATH`, which is not given."
            raise FedwarrenError(BAD_USAGE, detail)
    if not member.submitter:
        raise FedwarrenError(BAD_USAGE, "Say who may send jobs, as `--submitter NAME`.")


def _seen_from(folder: Path, path: Path) -> str:
    """Relative if the file is in the config's folder, so that the folder can be moved."""
    folder, path = folder.absolute(), path.expanduser().absolute()
    is_inside = path.is_relative_to(folder) and ".." not in path.relative_to(folder).parts
    return f"./{path.relative_to(folder)}" if is_inside else str(path)
