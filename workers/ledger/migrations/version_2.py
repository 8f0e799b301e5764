"""Add boundaries, checkpoints, alignments, repeated charges, and more facts about each job."""

import json
import time
from typing import Any

import sqlalchemy as sa
from alembic import op
from pydantic import TypeAdapter

revision = "2"
down_revision = None

_FLAG = TypeAdapter(bool)


def upgrade() -> None:
    op.create_table(
        "fedwarren_boundaries",
        sa.Column("dataset", sa.Text, primary_key=True),
        sa.Column("label", sa.LargeBinary, primary_key=True),
        sa.Column("column", sa.LargeBinary, primary_key=True),
        sa.Column("start", sa.BigInteger, primary_key=True),
        sa.Column("added", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "fedwarren_checkpoints",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("job_id", "step")),
        *(sa.Column(name, sa.Integer, primary_key=True) for name in ("number", "piece")),
        sa.Column("attempt", sa.Text, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "fedwarren_alignments",
        sa.Column("federation", sa.Text, primary_key=True),
        sa.Column("question", sa.LargeBinary, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("dataset", "job_id", "attempt")),
        sa.Column("made", sa.Double, nullable=False),
        *(sa.Column(name, sa.LargeBinary, nullable=False) for name in ("basis", "common")),
    )
    for name in "charge", "first_batch", "last_batch":
        op.add_column("fedwarren_attempts", sa.Column(name, sa.Integer))
    op.add_column("fedwarren_steps", sa.Column("furthest", sa.Integer))
    _number_charges()
    _describe_jobs()
    op.add_column("fedwarren_jobs", sa.Column("forgotten", sa.Double))


def _number_charges() -> None:
    """Version 1 had one charge for the job, under the step "", and one for its queries."""
    op.create_table(
        "fedwarren_old_charges",
        *(sa.Column(name, sa.Text) for name in ("dataset", "job_id", "step")),
        sa.Column("amount", sa.BigInteger),
        sa.Column("at", sa.Double),
    )
    op.execute("INSERT INTO fedwarren_old_charges SELECT * FROM fedwarren_charges")
    op.drop_table("fedwarren_charges")
    op.create_table(
        "fedwarren_charges",
        sa.Column("job_id", sa.Text, primary_key=True),
        sa.Column("unit", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("dataset", sa.Text, primary_key=True),
        sa.Column("amount", sa.BigInteger, nullable=False),
        sa.Column("at", sa.Double, nullable=False, index=True),
    )
    op.execute(
        "INSERT INTO fedwarren_charges SELECT job_id, "
        "CASE step WHEN '' THEN 'jobs' ELSE 'queries' END, 0, dataset, amount, at "
        "FROM fedwarren_old_charges"
    )
    op.drop_table("fedwarren_old_charges")


def _describe_jobs() -> None:
    kinds = {"federation": sa.Text, "datasets": sa.JSON, "disclosures": sa.JSON}
    for name, kind in kinds.items():
        op.add_column("fedwarren_jobs", sa.Column(name, kind))
    jobs = sa.table(
        "fedwarren_jobs",
        *(sa.column(name) for name in ("job_id", "text", "due")),
        *(sa.column(name, kind) for name, kind in kinds.items()),
    )
    connection = op.get_bind()
    # One job at a time, since each may be megabytes.
    for job_id in connection.scalars(sa.select(jobs.c.job_id)).all():
        is_this = jobs.c.job_id == job_id
        job = json.loads(connection.execute(sa.select(jobs.c.text).where(is_this)).scalar_one())
        facts = {"datasets": _datasets(job), "disclosures": _disclosures(job)}
        connection.execute(sa.update(jobs).where(is_this), facts)
    # The messages that would have moved these on can no longer be read.
    op.execute(sa.update(jobs).where(jobs.c.due.is_not(None)).values(due=time.time()))


def _datasets(job: dict[str, Any]) -> list[str]:
    names = [job.get(field) for field in ("dataset", "compare", "train", "query")]
    return list(dict.fromkeys(str(name) for name in names if name is not None))


def _disclosures(job: dict[str, Any]) -> list[str]:
    """What the job needed by the rules under which it was received."""
    protocol, lists_neighbours = job.get("protocol"), job.get("neighbours", False)
    needed = {
        "neighbours": _FLAG.validate_python(lists_neighbours) or job.get("weights") == "distance",
        "reference-values": protocol == "clear",
        "transformed-distances": job["kind"] == "knn" and protocol not in (None, "exact"),
    }
    return [name for name, is_needed in needed.items() if is_needed]
