"""The narrowest policy under which some jobs run on a party's tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import BAD_USAGE
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.jobs.spec.fields import FLOOR, column_key, column_keys
from fedwarren.jobs.spec.kinds import Job
from fedwarren.jobs.spec.remedies import role_keys
from fedwarren.workers.config.policy import DatasetRule
from fedwarren.workers.config.roles import Roles, roles_from
from fedwarren.workers.ledger.allowance import Budget
from fedwarren.workers.protocols.dataset import Dataset, Kind
from fedwarren.workers.tables import open_dataset
from fedwarren.workers.tables.source import DatasetSource


def least_policy(
    party: str,
    jobs: Sequence[Job],
    sources: Mapping[str, DatasetSource],
    ids: Mapping[str, list[str]],
    submitters: Sequence[str],
    allow: Sequence[Disclosure],
) -> dict[str, Any]:
    """A config's `policy`. `ids` are the party's own word on which columns name a person."""
    roles = _roles(party, jobs, sources, ids)
    tables = {name: open_dataset(sources[name], [*r.id, *r.labels]) for name, r in roles.items()}
    wanted = {name: column_keys(each.id) for name, each in roles.items()}
    for job in jobs:
        first, *_ = job.datasets
        features = job.features_among(party, tables[first].columns)
        if Disclosure.SINGLE_FEATURES not in allow:
            _check_not_singled_out(job, party, tables[first], features, roles[first].id)
        # A job's other datasets are read for the columns of its first, where they have them.
        used = column_keys([*features, *job.labels_at(party, first), *job.weights_at(first)])
        for name in job.datasets:
            for column in [*roles[name].id, *job.columns_needed(party, name)]:
                tables[name].kind(column)  # raises if it is missing
            wanted[name] |= used | column_keys(job.columns_needed(party, name))

    kinds, rules = _distinct(job.kind for job in jobs), {}
    for name, table in tables.items():
        users = [job for job in jobs if name in job.datasets]
        own_kinds = _distinct(job.kind for job in users)
        rules[name] = {
            "columns": [column for column in table.columns if column_key(column) in wanted[name]],
            **role_keys(roles[name].id, roles[name].labels, roles[name].weights),
            **({} if own_kinds == kinds else {"kinds": own_kinds}),
            "budget": Budget().model_dump(mode="json"),
        }
        for job in users:
            DatasetRule.model_validate(rules[name]).check(job, name, party)
    return {
        "submitters": _distinct(submitters),
        "peers": _distinct(peer for job in jobs for peer in job.parties if peer != party),
        "kinds": kinds,
        "disclosures": _distinct(each.value for each in allow),
        "datasets": rules,
    }


def _roles(
    party: str,
    jobs: Sequence[Job],
    sources: Mapping[str, DatasetSource],
    ids: Mapping[str, list[str]],
) -> dict[str, Roles]:
    roles = roles_from(jobs, party, sources)
    for name, each in roles.items():
        # Whoever wrote the job could leave its id out, and so have the id binned.
        if not each.id and name not in ids:
            detail = (
                f"No job says which column of '{name}' names a person. Give `--id {name}=COLUMN`, "
                f"or `--no-id {name}` if every row is another person and no column names them."
            )
            raise FedwarrenError(BAD_USAGE, detail)
        each.id = ids.get(name, each.id)
    return roles


def _check_not_singled_out(
    job: Job, party: str, table: Dataset, features: list[str], ids: list[str]
) -> None:
    """A job may use all that is on offer, however few. So a short list is itself a disclosure."""
    fewest, used, named = job.fewest_features(party), column_keys(features), column_keys(ids)
    others = [each for each in table.columns if column_key(each) not in used | named]
    if not (fewest and features and others):
        return
    own = [each for each in features if column_key(each) not in named]
    if len(list(islice(_varying(table, own), fewest))) < fewest and any(_varying(table, others)):
        detail = (
            f"The {job.kind} job rests on fewer than {fewest} of {party}'s columns that vary, so "
            "its results could show their values. Have it use more, or give "
            f"`--allow {Disclosure.SINGLE_FEATURES}`."
        )
        raise FedwarrenError(BAD_USAGE, detail)


def _varying(table: Dataset, columns: list[str]) -> Iterator[str]:
    """The columns in which some rows, and not just a handful, differ from the commonest value."""
    fewest = max(1, min(FLOOR, table.rows // 10))
    for column in columns:
        if table.kind(column) is not Kind.DATE:
            codes = table.categories(column).codes
            counts = np.bincount(codes[codes >= 0], minlength=1)
            if counts.sum() - counts.max() >= fewest:
                yield column


def _distinct(words: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(words))
