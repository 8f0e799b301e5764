"""A job of `kind: vertical_binning`."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import model_validator

from fedwarren.jobs.spec.bin_fields import BinsJob
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.jobs.spec.fields import (
    ColumnName,
    Columns,
    IdColumns,
    Name,
    column_key,
    column_keys,
    other_than,
)
from fedwarren.jobs.terminal import share_of


class VerticalBinningJob(BinsJob):
    """Bins, WOE and IV for parties with the same people and different columns."""

    module = "vertical_binning"
    aligns = True
    optional_disclosures = frozenset([Disclosure.EXACT_COUNTS, Disclosure.SMALL_BINS])
    budgets = ("jobs", "vertical_jobs")
    is_offered_unasked = False

    kind: Literal["vertical_binning"]
    label_party: Name
    dataset: Name
    id: IdColumns
    label: ColumnName
    features: dict[Name, Columns] = {}
    publish_cuts: bool = False
    share_woe: bool = False

    @model_validator(mode="after")
    def _check_fields_agree(self) -> Self:
        for party in [self.label_party, *self.features]:
            if party not in self.parties:
                raise ValueError(f"'{party}' is not one of the job's `parties`")
        if self.select and self.select.max_corr is not None:
            raise ValueError("`max_corr` compares columns, and no party here holds them all")
        if len(column_keys(self.special)) < len(self.special):
            raise ValueError("`special` lists the same feature twice")
        for column in self.treated:
            if column_key(column) in column_keys([*self.id, self.label]):
                raise ValueError(f"'{column}' is the id or the label, and so no feature")
        for column in self.ruled_cuts:
            if column_key(column) in column_keys(self.categorical):
                raise ValueError(f"'{column}' is `categorical`, so its rule cannot have `cuts`")
        return self

    @property
    def treated(self) -> list[str]:
        """The columns that the job says how to bin, at every party that has one of that name."""
        return [*self.special, *self.categorical, *self.rules]

    def special_for(self, feature: str) -> list[str]:
        key = column_key(feature)
        return next((each for name, each in self.special.items() if column_key(name) == key), [])

    @property
    def datasets(self) -> list[str]:
        return [self.dataset]

    @property
    def disclosures(self) -> frozenset[Disclosure]:
        return frozenset([Disclosure.LABEL_COUNTS] if self.share_woe else [])

    @property
    def id_columns(self) -> list[str]:
        return self.id

    def labels_at(self, party: str, dataset: str) -> list[str]:
        return [self.label] if party == self.label_party else []

    def features_at(self, party: str) -> list[str]:
        return [*self.features.get(party, []), *self.treated]

    def features_among(self, party: str, columns: list[str]) -> list[str]:
        return self.features.get(party, other_than(columns, self.label))

    def columns_needed(self, party: str, dataset: str) -> list[str]:
        return [*self.id, *self.features.get(party, []), *self.labels_at(party, dataset)]

    @classmethod
    def describe_matches(cls, run: Mapping[str, Any]) -> list[str]:
        held = run["datasets"][run["job"]["dataset"]]["rows"]
        return [f"Matched {share_of(run['rows'], held, 'ids')} to a label."]
