"""A job of `kind: binning`."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from fedwarren.jobs.spec.bin_fields import BinsJob, Cuts
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.jobs.spec.fields import ColumnName, Columns, Finite, Name, column_key, column_keys


class BinningJob(BinsJob):
    """Bins, WOE and IV for parties with the same columns and different rows."""

    module = "binning"
    aligns = False
    optional_disclosures = frozenset([Disclosure.SMALL_BINS, Disclosure.VARIED_WEIGHTS])
    # Whether what others learn shows how a party's features go together in a few people. If so, a
    # label or a weight must not pass for a feature.
    relates_features: ClassVar[bool] = False

    kind: Literal["binning"]
    dataset: Name
    id: ColumnName | None = None
    label: ColumnName | None = None
    weight: ColumnName | None = None
    period: ColumnName | None = None
    features: Annotated[Columns, Field(min_length=1)] | None = None
    exclude: Columns = []
    cuts: dict[ColumnName, Cuts] = {}
    ranges: dict[ColumnName, tuple[Finite, Finite]] = {}
    encode: Literal["bin", "woe"] = "bin"
    compare: Name | None = None
    protocol: Literal["secure", "clear"] = "secure"
    publish_cuts: bool = True

    @model_validator(mode="after")
    def _check_fields_agree(self) -> Self:
        if len(self.parties) > 2 and (self.protocol == "clear" or not self.publish_cuts):
            raise ValueError("`protocol: clear` and `publish_cuts: false` need exactly two parties")
        if self.label is None and (self.merges or self.encode == "woe" or self.event):
            raise ValueError(
                "`merge`, `missing: nearest`, `event` and `encode: woe` need a `label`"
            )
        if self.label is None and self.weight:
            raise ValueError("`weight` needs a `label`")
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

    def weights_at(self, dataset: str) -> list[str]:
        return [self.weight] if self.weight and dataset == self.dataset else []

    @property
    def roles(self) -> list[str]:
        """The columns that the job uses, but not as features."""
        return [column for column in (self.id, self.label, self.weight, self.period) if column]

    def features_at(self, party: str) -> list[str]:
        treated = [*self.special, *self.categorical, *self.cuts, *self.ranges, *self.rules]
        return [*(self.features or []), *treated]

    def features_among(self, party: str, columns: list[str]) -> list[str]:
        excluded = column_keys(self.exclude)
        return self.features or [each for each in columns if column_key(each) not in excluded]

    def columns_needed(self, party: str, dataset: str) -> list[str]:
        if dataset == self.dataset:
            return [*self.roles, *self.features_at(party)]
        return self.features or []

    @property
    def row_tables(self) -> dict[str, str]:
        return {"binned": self.dataset}
