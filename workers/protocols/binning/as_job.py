"""A finished job's bins as a job, to edit and run again."""

from collections.abc import Mapping, Sequence
from typing import Any

from fedwarren.jobs.spec.documents import parse_job
from fedwarren.jobs.spec.fields import column_key, column_keys
from fedwarren.jobs.spec.remedies import as_yaml
from fedwarren.workers.protocols.binning.bins import Bins, FeatureBins
from fedwarren.workers.protocols.binning.rules import rule_giving

_FIRST = ("kind", "parties", "dataset", "id", "label")


def job_from(run: Mapping[str, Any]) -> str:
    return to_job(run["job"], Bins.from_run(run).features)


def to_job(job: Mapping[str, Any], features: Sequence[FeatureBins]) -> str:
    """The job of a run.json as YAML, with rules that give these features exactly these bins."""
    fields = parse_job(job).model_dump(mode="json", exclude_defaults=True)
    fixed = column_keys(feature.name for feature in features)
    rules = {
        name: rule
        for name, rule in fields.get("rules", {}).items()
        if column_key(name) not in fixed
    }
    rules |= {feature.name: rule_giving(feature) for feature in features}
    # Limits that only a rule's `merge` used would now be an error.
    is_merged = "merge" in fields or any("merge" in rule for rule in rules.values())
    for name in ["cuts", "ranges", "rules", *([] if is_merged else ["min_share", "max_bins"])]:
        fields.pop(name, None)
    first = {name: fields[name] for name in _FIRST if name in fields}
    return as_yaml(first | fields | {"rules": rules})
