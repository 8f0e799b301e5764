"""A job of `kind: scorecard`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from fedwarren.jobs.spec.binning import BinningJob
from fedwarren.jobs.spec.fields import ColumnName, Model, Name, Share, column_key

_Positive = Annotated[float, Field(gt=0, le=1e9)]
_SCORE_COLUMNS = ("score", "probability", "reason_1", "reason_2", "reason_3")


class Scale(Model):
    """`base` points at `odds` non-events to an event, and `pdo` more to double the odds."""

    base: Annotated[float, Field(ge=-1e9, le=1e9)] = 600
    odds: _Positive = 50
    pdo: _Positive = 20


class Dropping(Model):
    """Which features to take out of the model, one at a time."""

    wrong_sign: bool = True
    max_p_value: Share | None = None
    max_vif: Annotated[float, Field(ge=1, allow_inf_nan=False)] | None = None


class ScorecardJob(BinningJob):
    """Binning, and then one logistic regression on all parties' WOE columns."""

    module = "scorecard"
    relates_features = True

    kind: Literal["scorecard"]  # type: ignore[assignment]
    label: ColumnName
    points: Scale = Field(default_factory=Scale)
    drop: Dropping = Field(default_factory=Dropping)
    test: Name | None = None

    @model_validator(mode="after")
    def _check_rows_can_be_scored(self) -> Self:
        if self.test is not None and not self.publish_cuts:
            raise ValueError("scoring a `test` dataset needs the cuts. Remove `publish_cuts`")
        if column_key(self.id or "") in _SCORE_COLUMNS:
            raise ValueError(f"the results have a column '{self.id}' too. `rename` the id")
        return self

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys([*super().datasets, self.test or self.dataset]))

    @property
    def row_tables(self) -> dict[str, str]:
        tested = {"test_scores": self.test} if self.test else {}
        return super().row_tables | {"scores": self.dataset} | tested
