from pathlib import Path
from typing import Annotated

import typer

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.terminal import printable


def command(
    config: Annotated[Path, typer.Argument(help="A worker.yaml or submitter.yaml.")],
) -> None:
    """Test a config: its keys, data, ledger and results, the broker, and its peers."""
    from fedwarren.workers.config.checks import run_checks

    failures = []
    for subject, finding in run_checks(config):
        verdict = "ok"
        if isinstance(finding, FedwarrenError):
            verdict = "FAILED"
            failures.append((subject, finding))
        print(printable(f"{verdict:6}  {subject}: {finding}"), flush=True)
    if failures:
        subject, first = failures[0]
        raise FedwarrenError(first.reason, f"{len(failures)} failed, first {subject}: {first}")
