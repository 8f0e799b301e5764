"""What a KNN job discloses, in words, for run.json and the ledger."""

from jobs.disclosure import Disclosure
from jobs.spec import KnnJob
from workers.protocols import alignment


def disclosed(job: KnnJob) -> list[str]:
    holder = job.label_party
    sentences = [
        *alignment.disclosed(job.parties, holder),
        "That holds for the labelled training rows, so it shows which common ids have a label, "
        "and again for the queries.",
    ]
    if job.ids is not None:
        sentences.append("Every party saw the ids listed in the job.")
    if job.task == "classify":
        sentences.append("Every party learned the number of classes.")
    if job.protocol != "exact":
        return [
            *sentences,
            f"{holder} learned each other party's distance from every query to every training "
            f"row, transformed by {job.protocol} ({Disclosure.TRANSFORMED_DISTANCES}).",
        ]
    sentences.append("Every party learned which queries needed another pass.")
    if Disclosure.NEIGHBOURS in job.disclosures:
        opened = f"{max(job.k)} neighbours and their distances ({Disclosure.NEIGHBOURS})"
    else:
        what = "votes for each class" if job.task == "classify" else "sum of the neighbours' labels"
        opened = f"{what}, for k = {', '.join(map(str, job.k))}"
        if job.task == "regress":
            opened += ", which can show which rows they were"
    return [*sentences, f"{holder} learned each query's {opened}."]
