import json
import os
import secrets
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote, urlsplit

import typer
from pydantic import Field

from fedwarren.jobs.broker.accounts import definitions
from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import BAD_USAGE
from fedwarren.jobs.messaging.messages import INBOXES
from fedwarren.jobs.messaging.messenger import address
from fedwarren.jobs.spec.documents import parse_document
from fedwarren.jobs.spec.fields import Model, Name
from fedwarren.jobs.terminal import say


class _AccountsRequest(Model):
    names: list[Name]
    federation: Name | None
    url: Annotated[str, Field(pattern=r"^amqps?://[^@/\s]+/[^@/\s]+$")]


def command(
    names: Annotated[list[str], typer.Argument(help="Every party and submitter.")],
    url: Annotated[str, typer.Option(help="With no account: amqps://HOST:PORT/VHOST.")],
    out: Annotated[Path, typer.Option(metavar="DIR")],
    federation: Annotated[str | None, typer.Option(help="As in the members' configs.")] = None,
) -> None:
    """Write RabbitMQ definitions with a least-rights account for each member."""
    parse_document(
        {"names": names, "federation": federation, "url": url}, _AccountsRequest, "The command"
    )
    place = urlsplit(url)
    passwords = {name: secrets.token_urlsafe(24) for name in names}
    inboxes = [address(name, inbox, federation) for name in passwords for inbox in INBOXES]
    text = json.dumps(definitions(passwords, inboxes, unquote(place.path[1:])), indent=2)
    if (out / "definitions.json").exists():
        detail = f"{out} already holds accounts, whose passwords would be lost. Use another folder."
        raise FedwarrenError(BAD_USAGE, detail)
    out.mkdir(parents=True, exist_ok=True)
    for name, password in passwords.items():
        own_url = place._replace(netloc=f"{name}:{password}@{place.netloc}").geturl()
        with open(out / f"{name}.env", "x", opener=_private) as file:
            file.write(f"FEDWARREN_BROKER={own_url}\n")
    (out / "definitions.json").write_text(text + "\n")
    say(f"Import {out / 'definitions.json'} into RabbitMQ, and give each member its .env file.")


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
