"""A worker.yaml."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, SecretStr, model_validator

from fedwarren.jobs.settings import MemberSettings, Secret, from_environment, is_workers
from fedwarren.jobs.spec.fields import Model, Name
from fedwarren.workers.config.policy import Policy
from fedwarren.workers.logs import LogFormat
from fedwarren.workers.tables.source import DatasetSource, ResultsTarget

Seconds = Annotated[float, Field(ge=0, le=86_400)]


class Monitor(Model):
    """Where /health and /metrics are served. Port 0 takes any free one, and the log says which."""

    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65_535)] = 9464


class WorkerSettings(MemberSettings):
    ledger: Secret = SecretStr("ledger.db")
    results: ResultsTarget = Field(default_factory=lambda: ResultsTarget(path=Path("results")))
    datasets: dict[Name, DatasetSource] = Field(default_factory=dict)
    policy: Policy = Field(default_factory=Policy)
    monitor: Monitor | None = None
    log_format: LogFormat = "auto"
    # A peer that is silent for this long during a job is taken to be frozen.
    peer_timeout: Annotated[Seconds, Field(ge=1)] = 20
    # How long a job may go on after SIGTERM before it is handed back.
    shutdown_grace: Seconds = 20
    # Of two or more, one place is kept free of long jobs.
    jobs_at_once: Annotated[int, Field(ge=1, le=16)] = 2
    # Jobs are forgotten this long after they end.
    keep_days: Annotated[float, Field(gt=0, le=36_500)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _check_is_no_submitters(cls, fields: Any) -> Any:
        if not is_workers(fields):
            raise ValueError("with no `datasets`, this is a submitter's config. Give a worker.yaml")
        return fields

    @model_validator(mode="before")
    @classmethod
    def _fill_in_urls(cls, fields: Any) -> Any:
        def filled(place: Any) -> Any:
            has_url = isinstance(place, dict) and "url" in place
            return {**place, "url": from_environment(place["url"])} if has_url else place

        changed = {}
        if isinstance(fields.get("datasets"), dict):
            changed["datasets"] = {name: filled(each) for name, each in fields["datasets"].items()}
        if "results" in fields:
            changed["results"] = filled(fields["results"])
        return fields | changed

    @model_validator(mode="after")
    def _check_policy_names_datasets(self) -> Self:
        for name in self.policy.datasets.keys() - self.datasets.keys():
            raise ValueError(f"`policy.datasets` offers '{name}', which `datasets` does not have")
        return self

    @property
    def ledger_place(self) -> str:
        return self.ledger.get_secret_value()

    def names_of_table(self, dataset: str) -> list[str]:
        """This dataset's name, and those of any others that read the same table."""

        def place(name: str) -> tuple[object, ...]:
            source = self.datasets[name]
            return source.path and source.path.resolve(), source.sheet, source.url, source.query

        return [dataset, *(n for n in self.datasets if n != dataset and place(n) == place(dataset))]

    def on_port(self, port: int | None) -> Self:
        """These settings for a replica that has a monitor port of its own."""
        if port is None:
            return self
        monitor = (self.monitor or Monitor()).model_copy(update={"port": port})
        return self.model_copy(update={"monitor": monitor})

    def _paths_from(self, folder: Path) -> dict[str, Any]:
        ledger = self.ledger_place.removeprefix("sqlite:///")
        return super()._paths_from(folder) | {
            "ledger": SecretStr(
                ledger if "://" in ledger else str(folder / Path(ledger).expanduser())
            ),
            "results": self.results.resolved(folder),
            "datasets": {name: source.resolved(folder) for name, source in self.datasets.items()},
        }
