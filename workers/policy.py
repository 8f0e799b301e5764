"""What a party lets run on its data. Whatever is not listed is refused."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from jobs.allowance import Allowance, Budget
from jobs.disclosure import Disclosure
from jobs.errors import FedwarrenError
from jobs.messages import Order
from jobs.reasons import service as reasons
from jobs.spec import FLOOR, BinningJob, Column, Columns, Job, KnnJob, Model, Name, as_list


def _all_as_none(columns: Any) -> Any:
    if not isinstance(columns, list) and columns != "all":
        raise ValueError("must be `all`, or a list of columns")
    return None if columns == "all" else columns


class DatasetRule(Model):
    # None stands for `all`.
    columns: Annotated[Columns | None, BeforeValidator(_all_as_none, Columns | Literal["all"])]
    # None in a config that has yet to say which columns name a person.
    id: Annotated[Columns, BeforeValidator(as_list)] | None = None
    floor: Annotated[int, Field(ge=FLOOR)] = FLOOR
    budget: Budget = Field(default_factory=Budget)


class Policy(Model):
    submitters: list[Name] = Field(default_factory=list)
    peers: list[Name] = Field(default_factory=list)
    kinds: list[Literal["binning", "knn", "align"]] = Field(default_factory=list)
    disclosures: list[Disclosure] = Field(default_factory=list)
    datasets: dict[Name, DatasetRule] = Field(default_factory=dict)

    def check(self, order: Order, party: str) -> None:
        """Raise the first rule that the job breaks. Budgets are the ledger's to check."""
        job = order.job
        rules: list[tuple[Any, Any, Any]] = [
            (reasons.SUBMITTER_REFUSED, [order.submitter], self.submitters),
            (reasons.PEER_REFUSED, order.parties, [party, *self.peers]),
            (reasons.KIND_REFUSED, [job.kind], self.kinds),
            (reasons.DATASET_REFUSED, job.datasets, self.datasets),
            (reasons.DISCLOSURE_REFUSED, sorted(job.disclosures), self.disclosures),
        ]
        for reason, wanted, allowed in rules:
            for word in wanted:
                if word not in allowed:
                    raise FedwarrenError(reason, column=str(word))
        for dataset in job.datasets:
            if (columns := self.datasets[dataset].columns) is not None:
                from workers.protocols.dataset import column_key  # loads numpy

                offered = set(map(column_key, columns))
                for column in _columns_named(job, dataset, party):
                    if column_key(column) not in offered:
                        raise FedwarrenError(reasons.COLUMN_REFUSED, column=column)

    def disclosures_for(self, job: Job) -> list[Disclosure]:
        """What this party allows among the things that bear on the job. Peers learn no more."""
        optional = {Disclosure.SMALL_BINS} if isinstance(job, BinningJob) else set()
        return sorted((job.disclosures | optional) & set(self.disclosures))

    def allowances(self, job: Job, of: Literal["jobs", "queries"]) -> list[Allowance]:
        budgets = {dataset: self.datasets[dataset].budget for dataset in job.datasets}
        return [Allowance(name, getattr(b, of), b.days * 86_400) for name, b in budgets.items()]


def _columns_named(job: Job, dataset: str, party: str) -> Iterator[Column]:
    """The columns that the job asks for by name, and cannot do without."""
    if isinstance(job, BinningJob):
        yield from job.features or []
        if dataset == job.dataset:
            yield from filter(None, [job.id, job.label])
            yield from [*job.categorical, *job.special, *job.cuts, *job.ranges]
        return
    yield from job.id
    if isinstance(job, KnnJob):
        yield from job.features.get(party, [])
        if party == job.label_party and dataset == job.train:
            yield job.label
