from pathlib import Path
from typing import Annotated

import typer

from fedwarren.commands._keys import hand_out
from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import BAD_USAGE
from fedwarren.jobs.keys.folder import KeyFolder
from fedwarren.jobs.keys.identity import Certificate
from fedwarren.jobs.terminal import print_table, say

app = typer.Typer(help="Make your identity, and choose whose you trust.", no_args_is_help=True)

Folder = Annotated[Path, typer.Option("--keys", metavar="DIR", help="The folder of your keys.")]
DEFAULT = Path("keys")


@app.command()
def new(name: str, folder: Folder = DEFAULT) -> None:
    """Make an identity, and print its certificate's fingerprint."""
    keys = KeyFolder(folder)
    hand_out(keys, keys.create(name))


@app.command()
def trust(
    files: Annotated[list[Path], typer.Argument(metavar="CERTIFICATE...")],
    fingerprint: Annotated[
        list[str],
        typer.Option(metavar="NAME=FP", help="As NAME told you, by another route. One for each."),
    ],
    folder: Folder = DEFAULT,
) -> None:
    """Trust other organisations' certificates, if every one has its owner's fingerprint."""
    told = [option.rpartition("=")[::2] for option in fingerprint]
    if len(told) != len(files) or (len(files) > 1 and not all(name for name, _ in told)):
        detail = "Give one `--fingerprint NAME=FINGERPRINT` for each certificate."
        raise FedwarrenError(BAD_USAGE, detail)
    certificates = [Certificate.load(file) for file in files]
    for file, each in zip(files, certificates, strict=True):
        own = [(name, text) for name, text in told if name in ("", each.name)]
        if not own:
            detail = f"{file} is in the name of {each.name}, for whom no fingerprint is left."
            raise FedwarrenError(BAD_USAGE, detail)
        if not (matching := [pair for pair in own if each.has_fingerprint(pair[1])]):
            detail = f"{file} does not have that fingerprint. Ask its owner for both again."
            raise FedwarrenError(BAD_USAGE, detail)
        told.remove(matching[0])
    KeyFolder(folder).trust(*certificates)
    names = ", ".join(each.name for each in certificates)
    say(f"Trusted {names}. A worker's `policy` must also list each, as a peer or submitter.")


@app.command("list")
def list_(folder: Folder = DEFAULT) -> None:
    """List your own and the trusted certificates."""
    print_table([each.name, role, each.fingerprint] for each, role in KeyFolder(folder).roles())


@app.command()
def remove(
    name: str,
    fingerprint: Annotated[str | None, typer.Option(help="Only this certificate.")] = None,
    folder: Folder = DEFAULT,
) -> None:
    """Stop trusting a name. With your own name, delete your retired keys."""
    for each in KeyFolder(folder).remove(name, fingerprint):
        say(f"Removed {each.name} {each.fingerprint}")


@app.command()
def rotate(folder: Folder = DEFAULT) -> None:
    """Make your next key, and print its fingerprint. The present one stays in use."""
    keys = KeyFolder(folder)
    hand_out(keys, keys.rotate())
    say("Once they all trust it, run `fedwarren keys switch`.")


@app.command()
def switch(folder: Folder = DEFAULT) -> None:
    """Start signing with the key that `rotate` made."""
    certificate = KeyFolder(folder).switch()
    say(f"{certificate.name} now signs with {certificate.fingerprint}")
