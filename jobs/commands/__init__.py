"""The commands of a submitter, a module each, and the parameters that they share."""

from pathlib import Path
from typing import Annotated

import typer

JobFile = Annotated[Path, typer.Argument(metavar="JOB", help="A job, in YAML or JSON.")]
SubmitterConfig = Annotated[
    Path, typer.Option("--config", metavar="FILE", help="A submitter.yaml.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
