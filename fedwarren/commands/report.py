from pathlib import Path
from typing import Annotated

import typer


def command(
    result_dir: Annotated[Path, typer.Argument(help="A party's folder for one job.")],
) -> None:
    """Write RESULT_DIR/report.html, a page that needs no network, and print its path."""
    from fedwarren.workers.report import write_report

    print(write_report(result_dir))
