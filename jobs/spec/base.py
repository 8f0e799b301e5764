"""What every kind of job declares."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, Field

from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.jobs.spec.fields import (
    MAX_PARTIES,
    MAX_SHARDS,
    MAX_TIMEOUT,
    Model,
    Name,
    Version,
    distinct,
)


class BaseJob(Model):
    """The fields of every job. A kind must say what it asks of each party, for its policy."""

    # The name of its steps in `workers/protocols/`, and of its page in `workers/report/`.
    module: ClassVar[str]
    # Whether the parties match their ids, and so need one row for each.
    aligns: ClassVar[bool]
    # Disclosures that the job's fields do not settle: the protocol asks whether all allow them.
    optional_disclosures: ClassVar[frozenset[Disclosure]] = frozenset()
    # The budgets of each dataset that must have a job left before this one may start.
    budgets: ClassVar[tuple[Literal["jobs", "vertical_jobs"], ...]] = ("jobs",)
    # Whether the policies that `run` and `init` write list the kind even with no job of it.
    is_offered_unasked: ClassVar[bool] = True
    # The fields that name people, and so go when the job is forgotten.
    personal_fields: ClassVar[frozenset[str]] = frozenset()

    version: Version = "1"
    parties: Annotated[
        list[Name], Field(min_length=2, max_length=MAX_PARTIES), AfterValidator(distinct)
    ]
    timeout: Annotated[float, Field(gt=0, le=MAX_TIMEOUT)] = 86_400
    shards: Annotated[int, Field(ge=1, le=MAX_SHARDS)] = 1

    @property
    @abstractmethod
    def datasets(self) -> list[str]:
        """The datasets that every party must hold."""

    @property
    @abstractmethod
    def disclosures(self) -> frozenset[Disclosure]:
        """What every party must allow before the job runs."""

    @property
    @abstractmethod
    def id_columns(self) -> list[str]: ...

    @abstractmethod
    def labels_at(self, party: str, dataset: str) -> list[str]:
        """The label, if what others learn depends on it in this party's dataset."""

    def weights_at(self, dataset: str) -> list[str]:
        """The weight, if what others learn depends on it in this dataset."""
        return []

    @abstractmethod
    def features_at(self, party: str) -> list[str]:
        """The columns that the job names as a party's features, or says how to treat."""

    def identifies(self, dataset: str) -> bool:
        """Whether the job's id, if it has one, is meant for this dataset."""
        return True

    def columns_needed(self, party: str, dataset: str) -> list[str]:
        """The columns that the job asks for by name, and cannot do without."""
        return [
            *self.id_columns,
            *self.features_at(party),
            *self.labels_at(party, dataset),
            *self.weights_at(dataset),
        ]

    def features_among(self, party: str, columns: list[str]) -> list[str]:
        """Which columns of a party's first dataset the job would use, if all were on offer."""
        return columns

    def fewest_features(self, party: str) -> int:
        """To use fewer of a party's columns, if it has more, needs `single-features`."""
        return 0

    @property
    def row_tables(self) -> dict[str, str]:
        """The result tables that have a row for each row of a dataset, with that dataset."""
        return {}

    @classmethod
    def describe_matches(cls, run: Mapping[str, Any]) -> list[str]:
        """Sentences on how many of a party's ids were matched, from its run.json."""
        return []
