"""What a policy asks the ledger to enforce. It lies apart so that configs load no SQLAlchemy."""

from typing import Annotated, NamedTuple

from pydantic import Field

from jobs.spec import Model

Count = Annotated[int, Field(ge=0)]


class Budget(Model):
    """How many jobs, and KNN queries, may use a dataset in any span of `days`."""

    jobs: Count | None = None
    queries: Count | None = None
    days: Annotated[float, Field(gt=0, le=36_500)] = 30


class Allowance(NamedTuple):
    """At most `limit` jobs, or queries, on a dataset in any span of `seconds`."""

    dataset: str
    limit: int | None
    seconds: float
