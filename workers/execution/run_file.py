"""The run.json that lies beside a party's tables."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from typing import Any, Self

from fedwarren.jobs.messaging.order import Order
from fedwarren.workers.protocols.steps import Context, Outcome

VERSION = 1


@dataclass(frozen=True)
class Costs:
    """What one step took."""

    began: float
    bytes_sent: int
    bytes_received: int
    rounds: int
    phases: dict[str, float]

    @classmethod
    def of(cls, context: Context, began: float) -> Self:
        channels = context.parties.channels.values()
        return cls(
            began,
            sum(channel.bytes_sent for channel in channels),
            sum(channel.bytes_received for channel in channels),
            max(channel.rounds for channel in channels),
            {str(phase): seconds for phase, seconds in context.seconds.items()},
        )


def run_fields(
    order: Order, party: str, outcome: Outcome, steps: Sequence[Costs], datasets: Mapping[str, Any]
) -> dict[str, Any]:
    began, phases = min(step.began for step in steps), Counter[str]()
    for step in steps:
        phases.update(step.phases)
    fields = {
        "version": VERSION,
        "software": f"fedwarren {_release()}",
        "job_id": order.job_id,
        "kind": order.job.kind,
        "party": party,
        "submitter": order.submitter,
        "started": datetime.fromtimestamp(began, UTC).isoformat(timespec="seconds"),
        "seconds": round(time.time() - began, 6),
        "phases": {phase: round(seconds, 6) for phase, seconds in phases.items()},
        "bytes_sent": sum(step.bytes_sent for step in steps),
        "bytes_received": sum(step.bytes_received for step in steps),
        "rounds": sum(step.rounds for step in steps),
        "rows": outcome.rows,
        "tables": {name: table.num_rows for name, table in outcome.tables.items()},
        "disclosed": outcome.disclosed,
        "job": order.job.model_dump(mode="json"),
        "datasets": datasets,
    }
    return fields | {name: fact for name, fact in outcome.facts.items() if name not in fields}


@cache
def _release() -> str:
    return metadata.version("fedwarren")
