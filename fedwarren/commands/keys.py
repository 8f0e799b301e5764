from pathlib import Path
from typing import Annotated

import typer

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
    _hand_out(keys, keys.create(name))


@app.command()
def trust(
    certificate: Path,
    fingerprint: Annotated[str, typer.Option(help="As its owner told you, by another route.")],
    folder: Folder = DEFAULT,
) -> None:
    """Trust another organisation's certificate, if it has the fingerprint."""
    loaded = Certificate.load(certificate)
    if not loaded.has_fingerprint(fingerprint):
        detail = f"{certificate} does not have that fingerprint. Ask its owner for both again."
        raise FedwarrenError(BAD_USAGE, detail)
    KeyFolder(folder).trust(loaded)
    say(f"Trusted {loaded.name}. A worker's `policy` must also list it, as a peer or submitter.")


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
    _hand_out(keys, keys.rotate())
    say("Once they all trust it, run `fedwarren keys switch`.")


@app.command()
def switch(folder: Folder = DEFAULT) -> None:
    """Start signing with the key that `rotate` made."""
    certificate = KeyFolder(folder).switch()
    say(f"{certificate.name} now signs with {certificate.fingerprint}")


def _hand_out(keys: KeyFolder, certificate: Certificate) -> None:
    print(certificate.fingerprint, flush=True)
    file = keys.public_file(certificate.name)
    say(f"Send {file} to the others, and tell them this fingerprint by another route.")
