"""A job of `kind: align`."""

from collections.abc import Mapping
from typing import Any, Literal

from fedwarren.jobs.spec.base import BaseJob
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.jobs.spec.fields import (
    IdColumns,
    Name,
)
from fedwarren.jobs.terminal import share_of


class AlignJob(BaseJob):
    """The rows whose ids every party holds."""

    module = "alignment"
    aligns = True

    kind: Literal["align"]
    dataset: Name
    id: IdColumns

    @property
    def datasets(self) -> list[str]:
        return [self.dataset]

    @property
    def id_columns(self) -> list[str]:
        return self.id

    @property
    def disclosures(self) -> frozenset[Disclosure]:
        return frozenset()

    def labels_at(self, party: str, dataset: str) -> list[str]:
        return []

    def features_at(self, party: str) -> list[str]:
        return []

    @classmethod
    def describe_matches(cls, run: Mapping[str, Any]) -> list[str]:
        held = run["datasets"][run["job"]["dataset"]]["rows"]
        return [f"Matched {share_of(run['rows'], held, 'ids')}."]
