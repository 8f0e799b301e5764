"""A job of `kind: knn`."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from fedwarren.jobs.spec.base import BaseJob
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.jobs.spec.fields import (
    Cell,
    ColumnName,
    Columns,
    IdColumns,
    Name,
    as_list,
    column_keys,
    distinct,
    other_than,
)
from fedwarren.jobs.terminal import share_of

MAX_K = 1000
MAX_WEIGHT = 1_000_000
FEW = 3  # KNN on fewer neighbours, or fewer of a partner's columns, needs a disclosure


class KnnJob(BaseJob):
    """Nearest neighbours for parties with the same people and different columns."""

    module = "knn"
    aligns = True
    optional_disclosures = frozenset([Disclosure.NEIGHBOURS, Disclosure.SINGLE_FEATURES])
    personal_fields = frozenset(["ids"])

    kind: Literal["knn"]
    label_party: Name
    train: Name
    query: Name
    id: IdColumns
    label: ColumnName
    k: Annotated[
        list[Annotated[int, Field(ge=1, le=MAX_K)]],
        Field(min_length=1, max_length=32),
        AfterValidator(distinct),
        BeforeValidator(as_list),
    ] = [5]
    task: Literal["classify", "regress"] = "classify"
    features: dict[Name, Columns] = {}
    ids: (
        Annotated[list[Annotated[list[Cell], BeforeValidator(as_list)]], Field(min_length=1)] | None
    ) = None
    scale: Literal["standard", "none"] = "standard"
    categorical: Columns | dict[Name, Columns] = []
    feature_weights: dict[Name, dict[ColumnName, Annotated[float, Field(ge=0, le=MAX_WEIGHT)]]] = {}
    metric: Literal["euclidean", "manhattan"] = "euclidean"
    weights: Literal["uniform", "distance"] = "uniform"
    neighbours: bool = False
    protocol: Literal["exact", "bin_mean", "rank_weighted", "dispersion_weighted"] = "exact"
    transform_bins: Annotated[int, Field(ge=1, le=1_000_000)] = 32

    @model_validator(mode="after")
    def _check_fields_agree(self) -> Self:
        by_party = self.categorical if isinstance(self.categorical, dict) else {}
        for party in [self.label_party, *self.features, *by_party, *self.feature_weights]:
            if party not in self.parties:
                raise ValueError(f"'{party}' is not one of the job's `parties`")
        for party, weights in self.feature_weights.items():
            if len(column_keys(weights)) < len(weights):
                raise ValueError(f"`feature_weights` lists a column of '{party}' twice")
        if any(len(parts) != len(self.id) for parts in self.ids or []):
            raise ValueError("each of `ids` needs one value for each `id` column")
        return self

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys([self.train, self.query]))

    @property
    def opens_neighbours(self) -> bool:
        """Whether the label party is shown the neighbours, and not only their votes."""
        return self.neighbours or self.weights == "distance"

    @property
    def has_small_step(self) -> bool:
        """Whether some votes, or the difference between two k's, are those of one or two rows."""
        return any(high - low < FEW for low, high in pairwise([0, *sorted(self.k)]))

    @property
    def has_feature_weights(self) -> bool:
        return any(self.feature_weights.values())

    @property
    def disclosures(self) -> frozenset[Disclosure]:
        needed = {
            Disclosure.TRANSFORMED_DISTANCES: self.protocol != "exact",
            Disclosure.NEIGHBOURS: self.opens_neighbours or self.has_small_step,
            Disclosure.SINGLE_FEATURES: self.scale == "none" or self.has_feature_weights,
        }
        return frozenset(name for name, is_needed in needed.items() if is_needed)

    @property
    def id_columns(self) -> list[str]:
        return self.id

    def labels_at(self, party: str, dataset: str) -> list[str]:
        return [self.label] if (party, dataset) == (self.label_party, self.train) else []

    def features_at(self, party: str) -> list[str]:
        listed = self.categorical
        categorical = listed.get(party, []) if isinstance(listed, dict) else listed
        return [*self.features.get(party, []), *categorical, *self.feature_weights.get(party, {})]

    def features_among(self, party: str, columns: list[str]) -> list[str]:
        return self.features.get(party, other_than(columns, self.label))

    def fewest_features(self, party: str) -> int:
        return 0 if party == self.label_party else FEW

    def columns_needed(self, party: str, dataset: str) -> list[str]:
        # `categorical` may list the columns of other parties.
        named = [*self.features.get(party, []), *self.feature_weights.get(party, {})]
        return [*self.id, *named, *self.labels_at(party, dataset)]

    @property
    def row_tables(self) -> dict[str, str]:
        return {} if self.ids else dict.fromkeys(["predictions", "actuals"], self.query)

    @classmethod
    def describe_matches(cls, run: Mapping[str, Any]) -> list[str]:
        job, datasets = run["job"], run["datasets"]
        asked = len(job["ids"]) if job.get("ids") else datasets[job["query"]]["rows"]
        training = share_of(run["training_rows"], datasets[job["train"]]["rows"], "training ids")
        queries = share_of(run["matched_queries"], asked, "query ids")
        return [f"Matched {training} to a label, and {queries}."]
