import json
from typing import Annotated, Any

import typer

from fedwarren.commands._options import AsJson, WorkerConfig
from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import BAD_USAGE
from fedwarren.jobs.terminal import print_table, printable


def command(
    config: WorkerConfig,
    job_id: Annotated[str | None, typer.Argument(help="Show this job in full.")] = None,
    last: Annotated[int | None, typer.Option(min=1, help="Only so many, the newest.")] = None,
    budgets: Annotated[
        bool, typer.Option("--budgets", help="Show what each dataset's budget has left instead.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List a party's ledger: who asked for what, how it ended, and what was disclosed."""
    from fedwarren.workers.config.settings import WorkerSettings
    from fedwarren.workers.ledger.audit import read_budgets, read_trail

    if budgets and (job_id is not None or last):
        raise FedwarrenError(BAD_USAGE, "`--budgets` takes neither a job's id nor `--last`.")
    settings = WorkerSettings.load(config)
    if budgets:
        limits = {name: rule.budget for name, rule in settings.policy.datasets.items()}
        return _print_budgets(read_budgets(settings.ledger_place, settings.name, limits), as_json)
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


def _print_budgets(entries: list[dict[str, Any]], as_json: bool) -> None:
    from fedwarren.workers.ledger.allowance import UNLIMITED

    if as_json:
        return print(json.dumps(entries))
    fields = ["dataset", "budget", "limit", "days", "spent", "left", "renews"]
    lifted = {"limit": UNLIMITED, "left": UNLIMITED}
    shown = [entry | lifted if entry["limit"] is None else entry for entry in entries]
    rows = [[entry[field] for field in fields] for entry in shown]
    print_table([[field.upper() for field in fields], *rows])


def _text(value: object) -> object:
    return ",".join(value) if isinstance(value, list) else value
