"""The fields of every kind of job that puts features in bins."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from fedwarren.jobs.spec.base import BaseJob
from fedwarren.jobs.spec.fields import (
    Cell,
    ColumnName,
    Columns,
    Finite,
    Model,
    Share,
    as_list,
    column_key,
)

MAX_BINS = 1000


def _less_infinities(cuts: Any) -> Any:
    """The first and last bins reach to infinity anyway, and other tools list it as a cut."""
    if not isinstance(cuts, list | tuple):
        return cuts
    return [cut for cut in cuts if str(cut).lstrip("+-.").lower() not in ("inf", "infinity")]


BinCount = Annotated[int, Field(ge=1, le=MAX_BINS)]
Cuts = Annotated[list[Finite], Field(max_length=MAX_BINS - 1), BeforeValidator(_less_infinities)]
Merge = Literal["none", "chi", "monotonic", "peak", "valley", "best"]


class Screening(Model):
    """Which binned features to keep."""

    min_iv: Annotated[Finite, Field(ge=0)] = 0.02
    top: Annotated[int, Field(ge=1)] | None = None
    max_missing: Share | None = None
    max_corr: Share | None = None


class Rule(Model):
    """How one feature's bins differ from the job's. What is not given is the job's."""

    bins: BinCount | None = None
    merge: Literal[Merge, "ascending", "descending"] | None = None
    min_share: Share | None = None
    max_bins: Annotated[int, Field(ge=1)] | None = None
    cuts: Cuts | None = None
    groups: list[Annotated[list[Cell], Field(min_length=1)]] | None = None
    # A category whose bin also takes all that have none.
    other: Cell | None = None
    missing: Literal["apart", "nearest"] = "apart"

    @model_validator(mode="after")
    def _check_fields_agree(self) -> Self:
        if self.cuts is not None and self.bins is not None:
            raise ValueError("`cuts` and `bins` each choose the bins. Keep one")
        return self


class BinsJob(BaseJob):
    """A job that bins features, whichever way the parties' tables fit together."""

    event: Cell | None = None
    bins: BinCount = 10
    special: dict[
        ColumnName, Annotated[list[Cell], Field(max_length=MAX_BINS), BeforeValidator(as_list)]
    ] = {}
    categorical: Columns = []
    merge: Merge = "none"
    min_share: Share = 0.05
    max_bins: Annotated[int, Field(ge=1)] | None = None
    rules: dict[ColumnName, Rule] = {}
    select: Screening | None = None

    @model_validator(mode="before")
    @classmethod
    def _check_limits_have_a_merge(cls, fields: Any) -> Any:
        rules = fields.get("rules")
        for rule in rules.values() if isinstance(rules, dict) else []:
            if isinstance(rule, dict) and rule.get("merge"):
                return fields
        limits = [name for name in ("max_bins", "min_share") if fields.get(name) is not None]
        if limits and "merge" not in fields:
            raise ValueError(f"`{limits[0]}` limits merged bins. Set `merge`, or use `bins` alone")
        # Defaults are left out of a job as it is sent, so `merge: none` must take its limits along.
        unused = limits if fields.get("merge") == "none" else []
        return {name: value for name, value in fields.items() if name not in unused}

    @model_validator(mode="after")
    def _check_rules(self) -> Self:
        if len(self._rules_by_key) < len(self.rules):
            raise ValueError("`rules` lists the same feature twice")
        for name, rule in self.rules.items():
            is_unmerged = rule.merge is None and (self.merge == "none" or rule.cuts is not None)
            if is_unmerged and (rule.max_bins or rule.min_share is not None):
                raise ValueError(f"the rule for '{name}' limits merged bins. Give it a `merge`")
        return self

    @cached_property
    def _rules_by_key(self) -> dict[str, Rule]:
        return {column_key(name): rule for name, rule in self.rules.items()}

    def rule_for(self, feature: str) -> Rule:
        """The feature's rule as it was written, or an empty one."""
        return self._rules_by_key.get(column_key(feature)) or Rule()

    def bins_for(self, feature: str) -> int:
        return self.rule_for(feature).bins or self.bins

    @property
    def ruled_cuts(self) -> dict[str, list[float]]:
        return {name: rule.cuts for name, rule in self.rules.items() if rule.cuts is not None}

    @property
    def merges(self) -> bool:
        """Whether some bins may be joined according to their event rates."""
        return self.merge != "none" or any(
            rule.merge not in (None, "none") or rule.missing == "nearest"
            for rule in self.rules.values()
        )
