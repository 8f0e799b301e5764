"""What a job showed each party beyond its tables, in words for run.json and the ledger."""

from collections.abc import Collection

from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.jobs.spec.vertical_binning import VerticalBinningJob
from fedwarren.workers.protocols import alignment
from fedwarren.workers.protocols.comparable import ID_FORMATS_DISCLOSED
from fedwarren.workers.protocols.kept_alignment import KEPT_DISCLOSED


def list_disclosures(job: VerticalBinningJob, allowed: Collection[Disclosure]) -> list[str]:
    holder = job.label_party
    values = "and their cuts and categories" if job.publish_cuts else "but no cut or category"
    counts = "each with noise that the column's owner added"
    if Disclosure.EXACT_COUNTS in allowed:
        counts = f"exactly, so that two jobs can show one person's bins ({Disclosure.EXACT_COUNTS})"
    sentences = [
        *alignment.disclosed(job.parties, holder),
        f"{holder} gave only its labelled ids, so that shows which common ids have a label.",
        KEPT_DISCLOSED,
        ID_FORMATS_DISCLOSED,
        "Every party learned the others' floors.",
        f"{holder} learned the names and types of the others' features, and how many bins each "
        f"has, {values}.",
        f"{holder} learned the events and non-events in each of those bins, {counts}.",
    ]
    if job.share_woe:
        sentences.append(
            "Each other party learned the events in its own columns' bins, and knows who is in "
            f"each, so it may be able to tell a person's label ({Disclosure.LABEL_COUNTS})."
        )
    if Disclosure.SMALL_BINS in allowed:
        sentences.append(f"A bin, or the overlap, may be one person ({Disclosure.SMALL_BINS}).")
    return sentences
