"""A job of `kind: binning`."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from fedwarren.jobs.spec.base import BaseJob
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.jobs.spec.fields import (
    Cell,
    ColumnName,
    Columns,
    Finite,
    Model,
    Name,
    Share,
    as_list,
    column_key,
    column_keys,
)

MAX_BINS = 1000


def _less_infinities(cuts: Any) -> Any:
    """The first and last bins reach to infinity anyway, and other tools list it as a cut."""
    if not isinstance(cuts, list | tuple):
        return cuts
    return [cut for cut in cuts if str(cut).lstrip("+-.").lower() not in ("inf", "infinity")]


class Screening(Model):
    """Which binned features to keep."""

    min_iv: Annotated[Finite, Field(ge=0)] = 0.02
    top: Annotated[int, Field(ge=1)] | None = None
    max_missing: Share | None = None
    max_corr: Share | None = None


class BinningJob(BaseJob):
    """Bins, WOE and IV for parties with the same columns and different rows."""

    module = "binning"
    aligns = False
    optional_disclosures = frozenset([Disclosure.SMALL_BINS])

    kind: Literal["binning"]
    dataset: Name
    id: ColumnName | None = None
    label: ColumnName | None = None
    event: Cell | None = None
    features: Annotated[Columns, Field(min_length=1)] | None = None
    exclude: Columns = []
    bins: Annotated[int, Field(ge=1, le=MAX_BINS)] = 10
    special: dict[
        ColumnName, Annotated[list[Cell], Field(max_length=MAX_BINS), BeforeValidator(as_list)]
    ] = {}
    categorical: Columns = []
    cuts: dict[
        ColumnName,
        Annotated[list[Finite], Field(max_length=MAX_BINS - 1), BeforeValidator(_less_infinities)],
    ] = {}
    ranges: dict[ColumnName, tuple[Finite, Finite]] = {}
    merge: Literal["none", "chi", "monotonic", "peak", "valley", "best"] = "none"
    min_share: Share = 0.05
    max_bins: Annotated[int, Field(ge=1)] | None = None
    select: Screening | None = None
    encode: Literal["bin", "woe"] = "bin"
    compare: Name | None = None
    protocol: Literal["secure", "clear"] = "secure"
    publish_cuts: bool = True

    @model_validator(mode="before")
    @classmethod
    def _check_limits_have_a_merge(cls, fields: Any) -> Any:
        limits = [name for name in ("max_bins", "min_share") if fields.get(name) is not None]
        if limits and "merge" not in fields:
            raise ValueError(f"`{limits[0]}` limits merged bins. Set `merge`, or use `bins` alone")
        # Defaults are left out of a job as it is sent, so `merge: none` must take its limits along.
        unused = limits if fields.get("merge") == "none" else []
        return {name: value for name, value in fields.items() if name not in unused}

    @model_validator(mode="after")
    def _check_fields_agree(self) -> Self:
        if len(self.parties) > 2 and (self.protocol == "clear" or not self.publish_cuts):
            raise ValueError("`protocol: clear` and `publish_cuts: false` need exactly two parties")
        if self.label is None and (self.merge != "none" or self.encode == "woe" or self.event):
            raise ValueError("`merge`, `event` and `encode: woe` need a `label`")
        used = column_keys(self.features_at(self.parties[0]))
        for column in self.exclude:
            if column_key(column) in used:
                raise ValueError(
                    f"'{column}' is in `exclude`, so the job cannot also treat it as a feature"
                )
        for feature, (low, high) in self.ranges.items():
            if low >= high:
                raise ValueError(f"the range of '{feature}' must be [low, high] with low < high")
        return self

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys([self.dataset, self.compare or self.dataset]))

    @property
    def disclosures(self) -> frozenset[Disclosure]:
        return frozenset([Disclosure.REFERENCE_VALUES] if self.protocol == "clear" else [])

    @property
    def id_columns(self) -> list[str]:
        return [self.id] if self.id else []

    def identifies(self, dataset: str) -> bool:
        return dataset == self.dataset

    def labels_at(self, party: str, dataset: str) -> list[str]:
        return [self.label] if self.label and dataset == self.dataset else []

    def features_at(self, party: str) -> list[str]:
        return [*(self.features or []), *self.categorical, *self.special, *self.cuts, *self.ranges]

    def columns_needed(self, party: str, dataset: str) -> list[str]:
        if dataset == self.dataset:
            return super().columns_needed(party, dataset)
        return self.features or []

    @property
    def row_tables(self) -> dict[str, str]:
        return {"binned": self.dataset}
