"""Why a vertical binning job fails."""

from fedwarren.jobs.errors import Fault, Reason

SMALL_OVERLAP = Reason(
    "small-overlap",
    Fault.BAD_INPUT,
    "Too few labelled people are held by every party: none, or fewer than the highest floor (10, "
    "unless a policy raises it). Check that `id` names the right columns, and that all parties "
    "write ids alike, leading zeros included.",
)
UNKNOWN_FEATURE = Reason(
    "unknown-feature",
    Fault.BAD_INPUT,
    "`special`, `categorical` or `rules` names '{column}', which no party offers. Correct the job.",
)
TOO_MANY_CATEGORIES = Reason(
    "too-many-categories",
    Fault.BAD_INPUT,
    "Column '{column}' at {party} would have over 1000 bins of categories. "
    "Leave it out of that party's `features`, or join categories with a rule's `groups`.",
)
NOT_LABEL_PARTY = Reason(
    "not-label-party",
    Fault.BAD_INPUT,
    "Only {party} knows all the columns that were selected. Use its result folder.",
)
NOTHING_SELECTED = Reason(
    "nothing-selected",
    Fault.BAD_INPUT,
    "The job selected no column, so there is none to score with. `features` has the reasons.",
)
