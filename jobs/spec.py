"""What a job may say."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from jobs.disclosure import Disclosure

VERSION = 1  # of job and config files
MAX_PARTIES = 16
MAX_COLUMNS = 10_000
MAX_COLUMN_NAME = 256
MAX_BINS = 1000
MAX_K = 1000
MAX_SHARDS = 64
FLOOR = 10  # people, unless a policy raises it
FEW = 3  # KNN on fewer neighbours, or fewer of a partner's columns, needs a disclosure
MAX_TIMEOUT = 7 * 86_400
# Members, datasets and job ids become folders and queues, so their names hold no dot or slash.
NAME = re.compile(r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")
NAME_RULE = "up to 64 letters, digits, `-` and `_`, starting with a letter or digit"


def column_key(name: str) -> str:
    """The form in which column names are matched."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def column_keys(names: Iterable[str]) -> set[str]:
    return set(map(column_key, names))


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def _less_infinities(cuts: Any) -> Any:
    """The first and last bins reach to infinity anyway, and other tools list it as a cut."""
    if not isinstance(cuts, list | tuple):
        return cuts
    return [cut for cut in cuts if str(cut).lstrip("+-.").lower() not in ("inf", "infinity")]


def _distinct(values: list[Any]) -> list[Any]:
    # Columns match in any letter case, and on some systems so do the folders of parties.
    if len({str(value).casefold() for value in values}) < len(values):
        raise ValueError("lists the same thing twice")
    return values


Version = Annotated[Literal["1"], BeforeValidator(str)]
Name = Annotated[str, StringConstraints(pattern=NAME.pattern)]
Column = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_COLUMN_NAME)
]
Columns = Annotated[list[Column], Field(max_length=MAX_COLUMNS), AfterValidator(_distinct)]
IdColumns = Annotated[Columns, Field(min_length=1), BeforeValidator(as_list)]
# A value as it would stand in a table's cell. Its column decides whether it is a number.
Cell = Annotated[str, BeforeValidator(_as_text)]
Share = Annotated[float, Field(ge=0, le=1)]
Finite = Annotated[float, Field(allow_inf_nan=False)]


class Model(BaseModel):
    """The base of everything that users write in a file."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True
    )


class BaseJob(Model):
    """The fields of every job."""

    version: Version = "1"
    parties: Annotated[
        list[Name], Field(min_length=2, max_length=MAX_PARTIES), AfterValidator(_distinct)
    ]
    timeout: Annotated[float, Field(gt=0, le=MAX_TIMEOUT)] = 86_400
    shards: Annotated[int, Field(ge=1, le=MAX_SHARDS)] = 1

    @property
    def datasets(self) -> list[str]:
        """The datasets that every party must hold."""
        raise NotImplementedError

    @property
    def disclosures(self) -> frozenset[Disclosure]:
        """What every party must allow before the job runs."""
        return frozenset()

    @property
    def id_columns(self) -> list[str]:
        raise NotImplementedError

    @property
    def aligns(self) -> bool:
        """Whether the parties match their ids, and so need one row for each."""
        return not isinstance(self, BinningJob)

    def identifies(self, dataset: str) -> bool:
        """Whether the job's id, if it has one, is meant for this dataset."""
        return True

    def labels_at(self, party: str, dataset: str) -> list[str]:
        """The label, if what others learn depends on it in this party's dataset."""
        return []

    def features_at(self, party: str) -> list[str]:
        """The columns that the job names as a party's features, or says how to treat."""
        return []


class Screening(Model):
    """Which binned features to keep."""

    min_iv: Annotated[Finite, Field(ge=0)] = 0.02
    top: Annotated[int, Field(ge=1)] | None = None
    max_missing: Share | None = None
    max_corr: Share | None = None


class BinningJob(BaseJob):
    """Bins, WOE and IV for parties with the same columns and different rows."""

    kind: Literal["binning"]
    dataset: Name
    id: Column | None = None
    label: Column | None = None
    event: Cell | None = None
    features: Annotated[Columns, Field(min_length=1)] | None = None
    exclude: Columns = []
    bins: Annotated[int, Field(ge=1, le=MAX_BINS)] = 10
    special: dict[
        Column, Annotated[list[Cell], Field(max_length=MAX_BINS), BeforeValidator(as_list)]
    ] = {}
    categorical: Columns = []
    cuts: dict[
        Column,
        Annotated[list[Finite], Field(max_length=MAX_BINS - 1), BeforeValidator(_less_infinities)],
    ] = {}
    ranges: dict[Column, tuple[Finite, Finite]] = {}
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


class KnnJob(BaseJob):
    """Nearest neighbours for parties with the same people and different columns."""

    kind: Literal["knn"]
    label_party: Name
    train: Name
    query: Name
    id: IdColumns
    label: Column
    k: Annotated[
        list[Annotated[int, Field(ge=1, le=MAX_K)]],
        Field(min_length=1, max_length=32),
        AfterValidator(_distinct),
        BeforeValidator(as_list),
    ] = [5]
    task: Literal["classify", "regress"] = "classify"
    features: dict[Name, Columns] = {}
    ids: (
        Annotated[list[Annotated[list[Cell], BeforeValidator(as_list)]], Field(min_length=1)] | None
    ) = None
    scale: Literal["standard", "none"] = "standard"
    categorical: Columns | dict[Name, Columns] = []
    metric: Literal["euclidean", "manhattan"] = "euclidean"
    weights: Literal["uniform", "distance"] = "uniform"
    neighbours: bool = False
    protocol: Literal["exact", "bin_mean", "rank_weighted", "dispersion_weighted"] = "exact"
    transform_bins: Annotated[int, Field(ge=1, le=1_000_000)] = 32

    @model_validator(mode="after")
    def _check_fields_agree(self) -> Self:
        by_party = self.categorical if isinstance(self.categorical, dict) else {}
        for party in [self.label_party, *self.features, *by_party]:
            if party not in self.parties:
                raise ValueError(f"'{party}' is not one of the job's `parties`")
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
    def disclosures(self) -> frozenset[Disclosure]:
        needed = {
            Disclosure.TRANSFORMED_DISTANCES: self.protocol != "exact",
            Disclosure.NEIGHBOURS: self.opens_neighbours or self.has_small_step,
            Disclosure.SINGLE_FEATURES: self.scale == "none",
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
        return [*self.features.get(party, []), *categorical]


class AlignJob(BaseJob):
    """The rows whose ids every party holds."""

    kind: Literal["align"]
    dataset: Name
    id: IdColumns

    @property
    def datasets(self) -> list[str]:
        return [self.dataset]

    @property
    def id_columns(self) -> list[str]:
        return self.id


Job = BinningJob | KnnJob | AlignJob
JOB_KINDS: dict[str, type[Job]] = {"binning": BinningJob, "knn": KnnJob, "align": AlignJob}
