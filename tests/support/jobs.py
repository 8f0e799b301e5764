"""Runs a whole job in this process, on DataFrames."""

from jobs.disclosure import Disclosure
from jobs.spec import JOB_KINDS
from tests.support.parties import run_parties
from workers.protocols.steps import Context
from workers.tables import dataset_from_frame


def run_job(steps, job, frames, allow=(), received=None):
    """Run the job, a dict, on `frames[party][dataset]`, and return each party's Outcome."""
    spec = JOB_KINDS[job["kind"]].model_validate({"parties": list(frames), **job})

    def play(parties):
        datasets = {name: dataset_from_frame(f) for name, f in frames[parties.name].items()}
        return steps.run(spec, Context(parties, datasets, frozenset(map(Disclosure, allow))))

    return run_parties(spec.parties, play, received)
