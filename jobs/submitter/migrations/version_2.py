"""Record the federation for which each job was signed. Older jobs name none."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = None


def upgrade() -> None:
    op.add_column("jobs", sa.Column("federation", sa.Text))
    op.create_index(
        "unbound_jobs", "jobs", ["submitter"], sqlite_where=sa.text("federation IS NULL")
    )
