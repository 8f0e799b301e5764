"""What a party lets run on its data. Whatever is not listed is refused."""

from collections.abc import Container, Iterable
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from fedwarren.jobs.errors import FedwarrenError, Reason
from fedwarren.jobs.errors import service as reasons
from fedwarren.jobs.messaging.order import Order
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.jobs.spec.fields import FLOOR, Columns, Model, Name, as_list, column_key, column_keys
from fedwarren.jobs.spec.kinds import JOB_KINDS, Job
from fedwarren.jobs.spec.remedies import with_remedy
from fedwarren.workers.ledger.allowance import Allowance, Budget, Unit

if TYPE_CHECKING:
    Kinds = list[str]
else:
    Kinds = list[Literal[*JOB_KINDS]]
ColumnOrList = Annotated[Columns, BeforeValidator(as_list)]


def _all_as_none(columns: Any) -> Any:
    if not isinstance(columns, list) and columns != "all":
        raise ValueError("must be `all`, or a list of columns")
    return None if columns == "all" else columns


class DatasetRule(Model):
    # None stands for `all`.
    columns: Annotated[Columns | None, BeforeValidator(_all_as_none, Columns | Literal["all"])]
    # None in a config that has yet to say which columns name a person.
    id: ColumnOrList | None = None
    labels: ColumnOrList = Field(default_factory=list)
    weights: ColumnOrList = Field(default_factory=list)
    # None stands for the policy's.
    kinds: Kinds | None = None
    floor: Annotated[int, Field(ge=FLOOR)] = FLOOR
    budget: Budget = Field(default_factory=Budget)

    @property
    def known_columns(self) -> list[str]:
        """Columns by which the table's header can be told from the rows around it."""
        return [*(self.id or []), *self.labels]

    def check(self, job: Job, name: str, party: str) -> None:
        """Raise unless the job keeps to this dataset's kinds, roles and columns."""
        if self.kinds is not None and job.kind not in self.kinds:
            raise FedwarrenError(reasons.DATASET_KIND_REFUSED, column=name)
        if self.id is None:
            raise FedwarrenError(reasons.NO_ID, column=name)
        ids, labels = column_keys(self.id), job.labels_at(party, name)
        if job.id_columns and job.identifies(name) and column_keys(job.id_columns) != ids:
            raise FedwarrenError(reasons.ID_REFUSED, column=name)
        for column in [*labels, *job.weights_at(name), *job.features_at(party)]:
            if column_key(column) in ids:
                raise FedwarrenError(reasons.ID_AS_FEATURE, column=column)
        if not column_keys(labels) <= column_keys(self.labels):
            raise FedwarrenError(reasons.LABEL_REFUSED, column=name)
        if not column_keys(job.weights_at(name)) <= column_keys(self.weights):
            raise FedwarrenError(reasons.WEIGHT_REFUSED, column=name)
        if self.columns is not None:
            offered = column_keys(self.columns)
            for column in job.columns_needed(party, name):
                if column_key(column) not in offered:
                    raise FedwarrenError(reasons.COLUMN_REFUSED, column=column)


class Policy(Model):
    submitters: list[Name] = Field(default_factory=list)
    peers: list[Name] = Field(default_factory=list)
    kinds: Kinds = Field(default_factory=list)
    disclosures: list[Disclosure] = Field(default_factory=list)
    datasets: dict[Name, DatasetRule] = Field(default_factory=dict)

    def check(self, order: Order, party: str) -> None:
        """Raise the first rule that the job breaks. Budgets are the ledger's to check."""
        job = order.job
        try:
            _require(reasons.SUBMITTER_REFUSED, [order.submitter], self.submitters)
            _require(reasons.PEER_REFUSED, order.parties, [party, *self.peers])
            rules = [self.datasets.get(name) for name in job.datasets]
            if any(rule is None or rule.kinds is None for rule in rules):
                _require(reasons.KIND_REFUSED, [job.kind], self.kinds)
            _require(reasons.DATASET_REFUSED, job.datasets, self.datasets)
            for name in job.datasets:
                self.datasets[name].check(job, name, party)
            _require(reasons.DISCLOSURE_REFUSED, sorted(job.disclosures), self.disclosures)
        except FedwarrenError as error:
            raise with_remedy(error, job, party) from None

    def disclosures_for(self, job: Job) -> list[Disclosure]:
        """What this party allows among the things that bear on the job. Peers learn no more."""
        return sorted((job.disclosures | job.optional_disclosures) & set(self.disclosures))

    def labels_and_weights(self, datasets: Iterable[str]) -> list[str]:
        rules = [self.datasets[name] for name in datasets if name in self.datasets]
        return [column for rule in rules for column in [*rule.labels, *rule.weights]]

    def allowances(self, job: Job, of: Unit) -> list[Allowance]:
        budgets = {dataset: self.datasets[dataset].budget for dataset in job.datasets}
        return [Allowance(name, getattr(b, of), b.days * 86_400) for name, b in budgets.items()]


def _require(reason: Reason, wanted: Iterable[str], allowed: Container[str]) -> None:
    for word in wanted:
        if word not in allowed:
            raise FedwarrenError(reason, column=str(word))
