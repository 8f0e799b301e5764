"""What an error may say once it leaves the job process."""

from collections.abc import Iterable

from fedwarren.jobs.errors import Fault, FedwarrenError
from fedwarren.jobs.errors.service import COLUMN_REFUSED
from fedwarren.jobs.spec.fields import column_key, column_keys
from fedwarren.jobs.spec.kinds import Job
from fedwarren.jobs.spec.remedies import UNNAMED, with_remedy
from fedwarren.workers.config.settings import WorkerSettings


def make_discreet(
    error: FedwarrenError, job: Job, settings: WorkerSettings, shared_names: Iterable[str]
) -> None:
    """Keep a column's name to the local detail, unless a person wrote it in the job or the config.

    In a file with no header, the names are somebody's values. `shared_names` are those that the
    protocol has already shown to everyone.
    """
    if error.party not in (None, settings.name):
        return
    error.detail = with_remedy(error, job, settings.name).detail
    # Other refusals name a dataset or a disclosure.
    names_a_column = error.reason.fault != Fault.REFUSED or error.reason is COLUMN_REFUSED
    if error.column and names_a_column:
        harmless = column_keys([*_in_job(job), *_in_config(job, settings), *shared_names])
        if column_key(error.column) not in harmless:
            error.detail = error.detail or error.public(settings.name)
            error.column = UNNAMED


def _in_job(job: Job) -> Iterable[str]:
    yield from job.id_columns
    for party in job.parties:
        yield from job.features_at(party)
        for dataset in job.datasets:
            yield from [*job.labels_at(party, dataset), *job.columns_needed(party, dataset)]


def _in_config(job: Job, settings: WorkerSettings) -> Iterable[str]:
    for name in job.datasets:
        rule, source = settings.policy.datasets[name], settings.datasets[name]
        yield from [*(rule.id or []), *rule.labels, *rule.weights, *(rule.columns or [])]
        if rule.columns is None:  # If not, these may name columns that are not on offer.
            yield from [*(source.names or []), *(source.rename or {}).values()]
