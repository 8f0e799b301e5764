from pathlib import Path
from typing import Annotated

import typer

from jobs.errors import FedwarrenError
from jobs.terminal import printable


def command(
    config: Annotated[Path, typer.Argument(help="A worker.yaml or submitter.yaml.")],
) -> None:
    """Test a config: its keys, data, ledger and results, the broker, and its peers."""
    from workers.checks import run_checks

    failures = []
    for subject, finding in run_checks(config):
        has_failed = isinstance(finding, FedwarrenError)
        print(printable(f"{'FAILED' if has_failed else 'ok':6}  {subject}: {finding}"), flush=True)
        if isinstance(finding, FedwarrenError):
            failures.append((subject, finding))
    if failures:
        subject, first = failures[0]
        raise FedwarrenError(first.reason, f"{len(failures)} failed, first {subject}: {first}")
