"""Which columns of a party's datasets are ids and labels, as some jobs use them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import BAD_USAGE
from fedwarren.jobs.spec.fields import column_key, column_keys
from fedwarren.jobs.spec.kinds import Job
from fedwarren.workers.tables.source import DatasetSource


@dataclass
class Roles:
    id: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    weights: list[str] = field(default_factory=list)


def roles_from(
    jobs: Sequence[Job], party: str, sources: Mapping[str, DatasetSource]
) -> dict[str, Roles]:
    """The roles in each of a party's datasets that some job uses."""
    own = [job for job in jobs if party in job.parties]
    roles = {name: Roles() for job in own for name in job.datasets}
    for job in own:
        for name in job.datasets:
            _extend(roles[name].labels, job.labels_at(party, name))
            _extend(roles[name].weights, job.weights_at(name))
            if job.id_columns and job.identifies(name):
                _set_id(roles[name], job.id_columns, f"{party}:{name}")
    compared = [
        (name, job.id_columns)
        for job in own
        for name in job.datasets
        if job.id_columns and not roles[name].id
    ]
    for name, columns in compared:
        if _may_hold(sources[name], columns):
            _set_id(roles[name], columns, f"{party}:{name}")
    for job in own:
        _check_label_is_no_other_id(job, party, roles)
    return roles


def _extend(known: list[str], columns: list[str]) -> None:
    known += [column for column in columns if column_key(column) not in column_keys(known)]


def _set_id(roles: Roles, columns: list[str], place: str) -> None:
    if roles.id and column_keys(roles.id) != column_keys(columns):
        detail = f"The jobs give {place} two ids, {roles.id} and {columns}. A dataset has one."
        raise FedwarrenError(BAD_USAGE, f"{detail} Make them agree, or give it a second name.")
    roles.id = roles.id or columns


def _check_label_is_no_other_id(job: Job, party: str, roles: Mapping[str, Roles]) -> None:
    for name in job.datasets:
        for label in job.labels_at(party, name):
            if column_key(label) in column_keys(roles[name].id) - column_keys(job.id_columns):
                detail = f"'{label}' of {party}:{name} is one job's id and another's label."
                raise FedwarrenError(BAD_USAGE, f"{detail} It cannot be both.")


def _may_hold(source: DatasetSource, columns: list[str]) -> bool:
    from fedwarren.workers.tables import open_dataset

    try:
        return column_keys(columns) <= column_keys(open_dataset(source, columns).columns)
    except FedwarrenError:
        return True  # The job, or `check`, will say why the table cannot be read.
