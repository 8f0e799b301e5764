"""Runs a whole job in this process, on DataFrames."""

from collections import defaultdict

from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.jobs.spec.fields import FLOOR, as_list
from fedwarren.jobs.spec.kinds import JOB_KINDS
from fedwarren.workers.protocols.guard import Guard
from fedwarren.workers.protocols.steps import Context
from fedwarren.workers.tables import dataset_from_frame
from tests.support.parties import run_parties


class MemoryBoundaries:
    """A ledger's boundaries for one dataset, for one job at a time."""

    def __init__(self):
        self.kept = defaultdict(list)

    def read(self, label, columns):
        return {column: list(self.kept[label, column]) for column in columns}

    def extend(self, label, seen, added):
        for column, boundaries in added.items():
            self.kept[label, column] += boundaries
        return set()


def guard(id=(), floor=FLOOR):
    return Guard(as_list(id), floor, MemoryBoundaries())


def guards_for(spec, datasets):
    """A fresh ledger, and the job's id for each dataset that has those columns."""
    ids = as_list(spec.id or [])
    return {
        name: guard(ids if set(ids) <= set(dataset.columns) else [])
        for name, dataset in datasets.items()
    }


def run_job(steps, job, frames, allow=(), received=None, guards=None, alignments=None):
    """Run the job, a dict, on `frames[party][dataset]`, and return each party's Outcome.

    `guards[party][dataset]` replaces a party's policy and ledger for that dataset, and
    `alignments[party]` is where it keeps alignments.
    """
    spec = JOB_KINDS[job["kind"]].model_validate({"parties": list(frames), **job})

    def play(parties):
        datasets = {name: dataset_from_frame(f) for name, f in frames[parties.name].items()}
        own = guards_for(spec, datasets) | (guards or {}).get(parties.name, {})
        context = Context(parties, datasets, own, frozenset(map(Disclosure, allow)))
        context.alignments = (alignments or {}).get(parties.name)
        return steps.run(spec, context)

    return run_parties(spec.parties, play, received, resume=received is None)
