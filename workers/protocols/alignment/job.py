"""The `align` job."""

from collections.abc import Sequence

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.alignment import NO_COMMON_IDS
from fedwarren.jobs.spec.alignment import AlignJob
from fedwarren.workers.protocols.alignment.protocol import align, disclosed
from fedwarren.workers.protocols.comparable import (
    ID_FORMATS_DISCLOSED,
    check_has_rows,
    check_id_formats,
)
from fedwarren.workers.protocols.dataset import column_key
from fedwarren.workers.protocols.steps import Context, Outcome, State, Steps


def _prepare(job: AlignJob, context: Context) -> State:
    with context.phase("read"):
        dataset = context.datasets[job.dataset]
        check_has_rows(dataset)
        ids = dataset.ids(job.id)
    with context.phase("align"):
        check_id_formats(context.parties, [dataset])
        rows = align(context.parties, ids, min(job.parties))
    if not rows.size:
        raise FedwarrenError(NO_COMMON_IDS)
    return {"rows": rows}


def _work(job: AlignJob, context: Context, plan: State, shard: int) -> State:
    """Shards have nothing to do: splitting the ids would disclose how many fall in each piece."""
    return {}


def _finish(job: AlignJob, context: Context, plan: State, parts: Sequence[State]) -> Outcome:
    with context.phase("write"):
        table = context.datasets[job.dataset].take(plan["rows"], job.id)
    spelling = {column_key(name): name for name in job.id}
    table = table.rename_columns([spelling.get(column_key(n), n) for n in table.column_names])
    sentences = [*disclosed(job.parties, min(job.parties)), ID_FORMATS_DISCLOSED]
    return Outcome({"aligned": table}, table.num_rows, sentences)


STEPS = Steps(_prepare, _work, _finish)
