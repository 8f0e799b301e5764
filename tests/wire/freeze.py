"""Records what parties must agree on. `python -m tests.wire.freeze` rewrites frozen/ with it."""

import hashlib
import math
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

from fedwarren.workers.channel.link import Frame
from fedwarren.workers.mpc import parameters, shuffle
from fedwarren.workers.protocols.dataset import ID_SEPARATOR
from fedwarren.workers.protocols.registry import steps_of
from fedwarren.workers.protocols.units import UNITS
from tests.support.jobs import run_job
from tests.support.messages import decode
from tests.wire.cases import CASES

FROZEN = Path(__file__).with_name("frozen")
CHANGELOG = Path(__file__).parents[2] / "CHANGELOG.md"
HEADING = f"protocol version {parameters.PROTOCOL_VERSION}"
ADVICE = (
    "Parties of different releases would no longer understand each other. If that is meant, run "
    "`uv run python -m tests.wire.freeze`, which says whether PROTOCOL_VERSION must rise."
)


def digest(value):
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def shared_values():
    values = {name: value for name, value in vars(parameters).items() if name.isupper()}
    # These stay beside their code.
    values["frames"] = {frame.name: frame.value for frame in Frame}
    values["id separator"] = ID_SEPARATOR
    values["units"] = digest(sorted((spelling, *unit) for spelling, unit in UNITS.items()))
    return [f"{name} = {value!r}" for name, value in sorted(values.items())]


def seeded_orders(lists, count):
    """A shuffle's luck decides how many comparisons follow it."""
    return np.argsort(np.random.default_rng(0).random((lists, count)))


def trace(job, frames, allow):
    """For each direction, a digest of all tags, types and shapes in order, and totals to read.

    Keys are random, but change only what messages hold. Threads interleave only directions.
    """
    received, lines = {}, []
    with mock.patch.object(shuffle, "secret_orders", seeded_orders):
        run_job(steps_of(job["kind"]), job, frames, allow, received)
    for (recipient, sender), messages in sorted(received.items()):
        headers = [(tag, array.dtype.str, array.shape) for tag, array in map(decode, messages)]
        sizes = defaultdict(list)
        for tag, dtype, shape in headers:
            sizes[tag, dtype].append(math.prod(shape))
        lines.append(f"{sender} to {recipient}: {digest(headers)}")
        lines += [
            f"  {tag} {dtype}: {sum(items)} items in {len(items)}"
            for (tag, dtype), items in sizes.items()
        ]
    return lines


RECORDERS = {"parameters": shared_values} | {name: partial(trace, *CASES[name]) for name in CASES}


def record(name):
    return [HEADING, *RECORDERS[name]()]


def is_released(changelog):
    """A version is open to change while the changelog announces it under "Unreleased"."""
    unreleased = changelog.partition("\n## Unreleased\n")[2].partition("\n## ")[0]
    return f"{HEADING}." not in unreleased.lower()


def freeze(records, folder, changelog):
    paths = {folder / f"{name}.txt": "\n".join(lines) + "\n" for name, lines in records.items()}
    changed = [path.stem for path in paths if path.exists() and path.read_text() != paths[path]]
    if changed and is_released(changelog):
        sys.exit(
            f"{', '.join(changed)} changed. Raise PROTOCOL_VERSION above that of the last release, "
            'and write "This release speaks protocol version N." under Unreleased in CHANGELOG.md.'
        )
    for path in set(folder.iterdir()) - set(paths):
        path.unlink()
    for path, text in paths.items():
        path.write_text(text)


if __name__ == "__main__":
    freeze({name: record(name) for name in RECORDERS}, FROZEN, CHANGELOG.read_text("utf-8"))
