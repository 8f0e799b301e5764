"""What a policy asks the ledger to enforce. It lies apart so that configs load no SQLAlchemy."""

from typing import NamedTuple


class Allowance(NamedTuple):
    """At most `limit` jobs, or queries, on a dataset in any span of `seconds`."""

    dataset: str
    limit: int | None
    seconds: float
