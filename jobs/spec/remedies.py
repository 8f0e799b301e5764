"""The lines of policy that would let a refused job run.

They follow from the refusal's code and name and from the job, so a party and the submitter each
work them out, and nothing more travels.
"""

import sys
from typing import Any

import yaml

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors import service as reasons
from fedwarren.jobs.spec.kinds import Job

# Stands for a column's name that stays with its party.
UNNAMED = "(named in its log)"

_LISTS = {
    reasons.SUBMITTER_REFUSED: "submitters",
    reasons.PEER_REFUSED: "peers",
    reasons.KIND_REFUSED: "kinds",
    **dict.fromkeys(reasons.DISCLOSURE_REFUSALS, "disclosures"),
}
_NO_ID = "`id: []` says that every row is another person. If not, list the columns that name one."


class _Dumper(yaml.SafeDumper):
    """Writes each list on one line."""

    def represent_sequence(self, tag: str, sequence: Any, flow_style: Any = None) -> Any:
        return super().represent_sequence(tag, sequence, flow_style=True)


def as_yaml(fields: dict[str, Any]) -> str:
    """Lines for a config, with escapes for whatever a terminal or a log would not show."""
    is_printable = "\\" not in repr(fields)
    return yaml.dump(
        fields, Dumper=_Dumper, sort_keys=False, allow_unicode=is_printable, width=sys.maxsize
    )


def role_keys(ids: list[str], labels: list[str], weights: list[str]) -> dict[str, Any]:
    lists = {key: names for key, names in {"labels": labels, "weights": weights}.items() if names}
    return {"id": ids[0] if len(ids) == 1 else ids} | lists


def with_remedy(error: FedwarrenError, job: Job, raised_by: str) -> FedwarrenError:
    """A refusal with the lines to add in its detail. Any other error is returned as it is."""
    party = error.party or raised_by
    policy = _lacking(error, job, party)
    if not policy:
        return error
    lines = as_yaml({"policy": policy}).rstrip()
    advice = [_NO_ID] if " id: []" in lines else []
    advice.append(f"If {party} agrees, it adds this to what its worker.yaml has, and restarts:")
    detail = f"{' '.join([error.detail or error.public(party), *advice])}\n{lines}"
    return FedwarrenError(error.reason, detail, party=error.party, column=error.column)


def _lacking(error: FedwarrenError, job: Job, party: str) -> dict[str, Any]:
    word = error.column or ""
    if error.reason in _LISTS:
        return {_LISTS[error.reason]: [word]}
    if error.reason is reasons.COLUMN_REFUSED:
        rules = {name: {"columns": [word]} for name in job.datasets}
        return {} if word == UNNAMED else {"datasets": rules}
    ids, labels, weights = job.id_columns, job.labels_at(party, word), job.weights_at(word)
    rule = {
        reasons.DATASET_REFUSED: {"columns": "all", **role_keys(ids, labels, weights)},
        reasons.DATASET_KIND_REFUSED: {"kinds": [job.kind]},
        reasons.NO_ID: role_keys(ids, labels, weights),
        reasons.ID_REFUSED: role_keys(ids, [], []),
        reasons.LABEL_REFUSED: {"labels": labels},
        reasons.WEIGHT_REFUSED: {"weights": weights},
    }.get(error.reason)
    return {"datasets": {word: rule}} if rule else {}
