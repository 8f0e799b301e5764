"""A KNN job on the columns that a finished job selected."""

from collections.abc import Mapping
from typing import Any

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.vertical_binning import NOT_LABEL_PARTY, NOTHING_SELECTED
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.jobs.spec.fields import column_key, column_keys
from fedwarren.jobs.spec.knn import FEW
from fedwarren.jobs.spec.remedies import as_yaml


def job_from(run: Mapping[str, Any]) -> str:
    """YAML that runs as it is, scoring each common person by the others."""
    job = run["job"]
    if run["party"] != job["label_party"]:
        raise FedwarrenError(NOT_LABEL_PARTY, party=job["label_party"])
    if not run["selected"]:
        raise FedwarrenError(NOTHING_SELECTED)
    # A party that `features` left out would bring all its columns.
    features = {party: run["selected"].get(party, []) for party in job["parties"]}
    listed = column_keys(job["categorical"])
    categorical = {
        party: names
        for party, columns in features.items()
        if (names := [column for column in columns if column_key(column) in listed])
    }
    fields = {"kind": "knn", "parties": job["parties"], "label_party": job["label_party"]}
    fields |= {"train": job["dataset"], "query": job["dataset"]}
    fields |= {"id": job["id"][0] if len(job["id"]) == 1 else job["id"], "label": job["label"]}
    fields |= {"features": features} | ({"categorical": categorical} if categorical else {})

    notes = ["Set `query` to other people: the columns were chosen on these, which flatters them."]
    notes += [
        f"With under {FEW} columns of {party}, this may need `{Disclosure.SINGLE_FEATURES}`."
        for party, columns in features.items()
        if party != job["label_party"] and 0 < len(columns) < FEW
    ]
    if job["special"]:
        notes.append(
            "KNN takes special values as they are. List them in a dataset's `also_missing`."
        )
    return "".join(f"# {note}\n" for note in notes) + as_yaml(fields)
