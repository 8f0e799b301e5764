import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from fedwarren.commands._options import Format, by_dataset, parse_own_datasets
from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import BAD_USAGE
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.jobs.terminal import say


def _repeated(metavar: str, help: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=f"{help} Repeat it.")


def command(
    name: Annotated[str, typer.Argument(help="Your name, as jobs and other members use it.")],
    job: Annotated[list[Path] | None, _repeated("JOB", "A job to allow.", "--job")] = None,
    data: Annotated[list[str] | None, _repeated("DATASET=PATH", "One of your tables.")] = None,
    submitter: Annotated[list[str] | None, _repeated("NAME", "Who may send jobs.")] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the config and keys.")] = Path(),
    broker: Annotated[
        str, typer.Option(metavar="URL", help="RabbitMQ's URL.")
    ] = "${FEDWARREN_BROKER}",
    ca_file: Annotated[Path | None, typer.Option(help="The broker's authority.")] = None,
    federation: Annotated[str | None, typer.Option(help="As at the other members.")] = None,
    allow: Annotated[
        list[Disclosure] | None, typer.Option(help="A disclosure that you allow. Repeat it.")
    ] = None,
    id: Annotated[
        list[str] | None, _repeated("DATASET=COLUMN", "A column that names a person.")
    ] = None,
    no_id: Annotated[list[str] | None, _repeated("DATASET", "A table with no such column.")] = None,
    read: Annotated[list[str] | None, _repeated("DATASET.KEY=VALUE", "How to read it.")] = None,
    format: Format = "parquet",
) -> None:
    """Make your keys, and a config that allows just these jobs. With no data, a submitter's."""
    from fedwarren.commands._keys import hand_out
    from fedwarren.jobs.keys.folder import KeyFolder
    from fedwarren.jobs.spec.documents import load_job, parse_document
    from fedwarren.jobs.spec.remedies import as_yaml
    from fedwarren.workers.config.member import WORKER, Member, create_member, draft_configs

    ids = by_dataset("--id", id or [], "COLUMN")
    for dataset in no_id or []:
        if ids.setdefault(dataset, []):
            raise FedwarrenError(BAD_USAGE, f"'{dataset}' has both `--id` and `--no-id`. Keep one.")
    fields = {
        "name": name,
        "broker": broker,
        "ca_file": ca_file,
        "federation": federation,
        "data": parse_own_datasets(data or [], read or []),
        "id": ids,
        "submitter": submitter or [],
        "allow": allow or [],
        "format": format,
    }
    member = parse_document(fields, Member, "The arguments", BAD_USAGE)
    jobs, keys = [load_job(path) for path in job or []], KeyFolder(out / "keys")
    configs = draft_configs(member, jobs, out)
    certificate = create_member(name, configs, keys)

    say(f"Wrote {' and '.join(str(out / file) for file in configs)}.")
    if WORKER in configs:
        say("Whoever wrote the job chose its id, label and columns. Read what you now offer:")
        say(as_yaml({"policy": configs[WORKER]["policy"]}))
        for each in sorted({need for one in jobs for need in one.disclosures} - {*member.allow}):
            say(f"The job is refused until you add `{each}` to `policy.disclosures`.")
    hand_out(keys, certificate)
    others = sorted({*member.submitter, *(each for one in jobs for each in one.parties)} - {name})
    words = [f"{other}.crt" for other in others or ["NAME"]]
    words += [f"--fingerprint={other}=FINGERPRINT" for other in others or ["NAME"]]
    say("Once you have theirs, run:")
    say(f"  {shlex.join(['fedwarren', 'keys', 'trust', *words, '--keys', str(keys.path)])}")
