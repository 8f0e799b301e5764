"""What a party should know of how much of its table a job used, from its run.json."""

from collections.abc import Mapping
from typing import Any

from fedwarren.jobs.spec.kinds import JOB_KINDS
from fedwarren.jobs.terminal import counted

_PASSED_OVER = {
    "note_rows": "notes or repeated headers",
    "empty_ids": "no id",
    "duplicates": "an id that another row has",
}
_LOST_CUTS = {
    "dropped_cuts": "Given cuts were dropped for leaving too few rows in a bin",
    "merged_cuts": "Given cuts were merged away (those in `rules` stay, if it has no `merge`)",
}


def summarise(run: Mapping[str, Any]) -> list[str]:
    """A sentence for the ids that matched, and for each thing that was left out."""
    lines = JOB_KINDS[run["kind"]].describe_matches(run)
    for name, facts in run["datasets"].items():
        for fact, what in _PASSED_OVER.items():
            if facts.get(fact):
                lines.append(f"Passed over {counted(facts[fact], 'row')} of {name} with {what}.")
    for columns, sentence in [
        (run.get("date_columns"), "Left out because they hold dates"),
        (
            run.get("erased_by_merging"),
            "Merging took most of the IV (see `fine_iv`), so try a rule",
        ),
        (run.get("may_hold_label"), "The IV is above 1, so check that it does not hold the label"),
        (run["job"].get("exclude"), "Left out by `exclude`"),
        (run.get("mostly_other"), "Most values are too rare for a bin, and fell in `other`"),
        (run.get("not_merged"), "Left as they were, with too many bins to merge"),
    ]:
        if columns:
            lines.append(f"{sentence}: {', '.join(columns)}.")
    if run.get("one_class"):
        lines.append("The common people have no events, or no non-events. Check `event`.")
    for fact, fate in _LOST_CUTS.items():
        if lost := run.get(fact):
            cuts = [f"{name} at {', '.join(map(repr, values))}" for name, values in lost.items()]
            lines.append(f"{fate}: {'; '.join(cuts)}.")
    for name, reason in run.get("dropped_features", {}).items():
        lines.append(f"Dropped {name} from the model ({reason}).")
    return lines
