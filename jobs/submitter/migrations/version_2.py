"""Record each job's federation, which older jobs lack, and the digest of a forgotten one."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = None


def upgrade() -> None:
    op.add_column("jobs", sa.Column("federation", sa.Text))
    op.add_column("jobs", sa.Column("digest", sa.LargeBinary))
    op.create_index(
        "unbound_jobs", "jobs", ["submitter"], sqlite_where=sa.text("federation IS NULL")
    )
