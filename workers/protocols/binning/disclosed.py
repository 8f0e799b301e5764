"""What a job showed each party beyond its tables, in words for run.json."""

from collections.abc import Container

from fedwarren.jobs.spec.binning import BinningJob
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.workers.protocols.binning.plan import Plan


def list_disclosures(job: BinningJob, plan: Plan, allowed: Container[Disclosure]) -> list[str]:
    is_pair = len(job.parties) == 2
    searched = bool(plan.searched)
    has_given_cuts = any(feature.cuts for feature in plan.features)
    has_categories = any(feature.cuts is None for feature in plan.features)
    learned = {
        "the column names and types, which columns are ids, and every party's row count": True,
        "that no column of numbers is in different units at two parties": True,
        "how many pooled rows lie below and at each quantile": searched,
        "the value at each quantile": searched and not is_pair,
        "the other party's value at every position probed, the cuts among them": searched
        and job.protocol == "clear",
        "which given cuts passed the floor": has_given_cuts,
        "the categories that each party holds at least its floor of": has_categories,
        "for each feature, whether some party moved rows to keep its groups whole": plan.floor > 1,
        "the bins and their pooled counts as they were before merging": job.merges,
        "the pooled count of the `compare` dataset in each bin": job.compare is not None,
        "which pairs of WOE columns are correlated above `max_corr`": bool(
            job.select and job.select.max_corr is not None
        ),
        "each class's pooled weight in each bin, and roughly the heaviest party's total": bool(
            job.weight
        ),
        "sums of weights that may vary within a class, since all allow `varied-weights`": bool(
            job.weight
        )
        and Disclosure.VARIED_WEIGHTS in allowed,
        "the other party's part of every pooled count, by taking away its own": is_pair,
        "bins of as few as one row, since all allow `small-bins`": plan.floor == 1,
    }
    return [f"Each party learned {what}." for what, applies in learned.items() if applies]
