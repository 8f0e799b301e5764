"""What a KNN job discloses, in words, for run.json and the ledger."""

from collections.abc import Collection

from fedwarren.jobs.errors.service import (
    FEW_FEATURES_REFUSED,
    LARGE_K_REFUSED,
    MANY_LABELS_REFUSED,
    RARE_LABEL_REFUSED,
)
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.jobs.spec.knn import KnnJob
from fedwarren.workers.protocols import alignment
from fedwarren.workers.protocols.comparable import ID_FORMATS_DISCLOSED
from fedwarren.workers.protocols.knn.consent import NEEDS


def disclosures(job: KnnJob, needs: Collection[str]) -> list[str]:
    """The names of those that applied. `needs` is what `Consent.agree` returned."""
    found = {name for refusal, name in NEEDS.items() if refusal.code in needs}
    return sorted(name.value for name in job.disclosures | found)


def disclosed(job: KnnJob, needs: Collection[str]) -> list[str]:
    holder = job.label_party
    sentences = [
        *alignment.disclosed(job.parties, holder),
        "That holds for the labelled training rows, so it shows which common ids have a label, "
        "and again for the queries.",
        ID_FORMATS_DISCLOSED,
    ]
    if job.ids is not None:
        sentences.append("Every party saw the ids listed in the job.")
    if job.task == "classify":
        sentences.append("Every party learned the number of classes.")
    sentences.append(
        "Every party learned the others' floors, and whether fewer training people than the "
        "highest have some value of the label, or it has too many values for so many people."
    )
    return [*sentences, *_opened(job), *_inferred(job, needs)]


def _opened(job: KnnJob) -> list[str]:
    holder, sentences = job.label_party, []
    if job.protocol == "exact":
        sentences.append("Every party learned which queries needed another pass.")
    else:
        sentences.append(
            f"{holder} learned each other party's distance from every query to every training "
            f"row, transformed by {job.protocol} ({Disclosure.TRANSFORMED_DISTANCES})."
        )
    if job.opens_neighbours:
        opened = f"{max(job.k)} neighbours and their distances ({Disclosure.NEIGHBOURS})"
    else:
        what = "votes for each class" if job.task == "classify" else "sum of the neighbours' labels"
        opened = f"{what}, for k = {', '.join(map(str, job.k))}"
    return [*sentences, f"{holder} learned each query's {opened}."]


def _inferred(job: KnnJob, needs: Collection[str]) -> list[str]:
    rows = f"which rows are near a query ({Disclosure.NEIGHBOURS})"
    values = f"a query's value in one of a partner's columns ({Disclosure.SINGLE_FEATURES})"
    causes = [
        (job.has_small_step, rows, "a k, or a step between two, is under 3"),
        (LARGE_K_REFUSED.code in needs, rows, "a k leaves out only one or two rows"),
        (RARE_LABEL_REFUSED.code in needs, rows, "few training people have some label value"),
        (MANY_LABELS_REFUSED.code in needs, rows, "the label has many values for so few rows"),
        (job.scale == "none", values, "unscaled, one column may outweigh the rest"),
        (job.has_feature_weights, values, "weighted, one column may outweigh the rest"),
        (FEW_FEATURES_REFUSED.code in needs, values, "under three of that partner's columns count"),
    ]
    return [
        f"{job.label_party} may be able to tell {what}, since {why}."
        for applies, what, why in causes
        if applies
    ]
