"""What a policy asks the ledger to enforce. It lies apart so that configs load no SQLAlchemy."""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field, PlainSerializer, ValidationInfo

from fedwarren.jobs.spec.fields import Model

UNLIMITED = "unlimited"

Count = Annotated[int, Field(ge=0)]
Unit = Literal["jobs", "queries", "vertical_jobs"]


def _unlimited_as_none(limit: Any, info: ValidationInfo) -> Any:
    # Only the word lifts a limit. A value that was left blank may be a slip.
    if limit is None:
        return Budget.model_fields[str(info.field_name)].default
    if isinstance(limit, str) and limit != UNLIMITED and not any(map(str.isdigit, limit)):
        raise ValueError(f"must be a whole number, or `{UNLIMITED}`")
    return None if limit == UNLIMITED else limit


# None stands for `unlimited`.
Limit = Annotated[
    Count | None,
    BeforeValidator(_unlimited_as_none, Count | Literal["unlimited"] | None),
    PlainSerializer(lambda limit: UNLIMITED if limit is None else limit),
]


class Allowance(NamedTuple):
    """At most `limit` jobs, or queries, on a dataset in any span of `seconds`."""

    dataset: str
    limit: int | None
    seconds: float


class Budget(Model):
    """How many jobs, KNN queries and vertical binning jobs may use a dataset in any `days`."""

    jobs: Limit = 100
    queries: Limit = 100_000
    vertical_jobs: Limit = 5
    days: Annotated[float, Field(gt=0, le=36_500)] = 30

    def allowance(self, dataset: str, unit: Unit) -> Allowance:
        return Allowance(dataset, getattr(self, unit), self.days * 86_400)
