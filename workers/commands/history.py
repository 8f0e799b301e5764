import json
from typing import Annotated

import typer

from jobs.cli import AsJson
from jobs.terminal import print_table, printable
from workers.cli import WorkerConfig


def command(
    config: WorkerConfig,
    job_id: Annotated[str | None, typer.Argument(help="Show this job in full.")] = None,
    last: Annotated[int | None, typer.Option(min=1, help="Only so many, the newest.")] = None,
    as_json: AsJson = False,
) -> None:
    """List a party's ledger: who asked for what, how it ended, and what was disclosed."""
    from jobs.ledger.audit import read_trail
    from workers.settings import WorkerSettings

    settings = WorkerSettings.load(config)
    trail = read_trail(settings.ledger_place, settings.name, job_id, last)
    if as_json:
        print(json.dumps(trail if job_id is None else trail[0]))
    elif job_id is None:
        fields = ["received", "job_id", "submitter", "kind", "parties", "datasets", "disclosures"]
        fields += ["state", "code"]
        rows = [[_text(entry[field]) for field in fields] for entry in trail]
        print_table([[field.upper() for field in fields], *rows])
    else:
        import yaml

        print(printable(yaml.safe_dump(trail[0], sort_keys=False, allow_unicode=True)), end="")


def _text(value: object) -> object:
    return ",".join(value) if isinstance(value, list) else value
