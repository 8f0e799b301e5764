"""Why a binning job fails."""

from fedwarren.jobs.errors import Fault, Reason

TOO_MANY_BINS = Reason(
    "too-many-bins",
    Fault.BAD_INPUT,
    "A feature may have at most 100 bins and 100 special values. "
    "Ask for fewer, or have every party allow `small-bins`, which raises both to 1000.",
)
TOO_MANY_PAIRS = Reason(
    "too-many-pairs",
    Fault.BAD_INPUT,
    "`max_corr` compares at most 1,000 features, and more passed the other screens. "
    "Raise `min_iv`, list `features`, or leave `max_corr` out.",
)
NO_FEATURES = Reason(
    "no-features",
    Fault.BAD_INPUT,
    "The dataset has no column to bin besides its id, label and dates. "
    "Check its columns and its `separator`.",
)
FEW_SHARED_NAMES = Reason(
    "few-shared-names",
    Fault.BAD_INPUT,
    "The parties' datasets have too few column names in common. If a file has no header, set its "
    "`names`. Otherwise use `rename`, or list the job's `features`.",
)
TWO_ROLES = Reason(
    "two-roles",
    Fault.BAD_INPUT,
    "The job uses column '{column}' twice. A column has one role, such as id, label or feature, "
    "and a feature takes only one of `cuts`, `ranges` and `categorical`. Remove one use.",
)
TYPES_DIFFER = Reason(
    "types-differ",
    Fault.BAD_INPUT,
    "Column '{column}' holds numbers in one party's dataset and text in another. "
    "Clean it, add its markers to `missing`, or list it as `categorical`.",
)
CUTS_ON_TEXT = Reason(
    "cuts-on-text",
    Fault.BAD_INPUT,
    "Column '{column}' holds text, so it cannot have `cuts` or `ranges`. Remove them.",
)
BAD_SPECIAL = Reason(
    "bad-special",
    Fault.BAD_INPUT,
    "The special values of '{column}' must all differ, and be numbers if it is numeric. "
    "Correct them.",
)
BAD_GROUPS = Reason(
    "bad-groups",
    Fault.BAD_INPUT,
    "In the rule for '{column}', each of the `groups` must be all special values or all "
    "categories, with no value in two. To group numbers, list the feature as `categorical`.",
)
BAD_WEIGHT = Reason(
    "bad-weight",
    Fault.BAD_INPUT,
    "Weight '{column}' at {party} is missing, negative or over 1e15 in some row. Correct it.",
)
BAD_PERIOD = Reason(
    "bad-period",
    Fault.BAD_INPUT,
    "Period '{column}' at {party} has over 1,000 values, or dates that cannot be read as months. "
    "Name a coarser column, or write its dates like 2024-01-31.",
)
SCREENING_NEEDS_LABEL = Reason(
    "screening-needs-label",
    Fault.BAD_INPUT,
    "`top` and `max_corr` rank features by IV, which needs a `label`. Name one, or remove them.",
)
UNNAMED_EVENT = Reason(
    "unnamed-event",
    Fault.BAD_INPUT,
    "Label '{column}' at {party} is not 0/1, true/false or yes/no. "
    "Name the value that counts as the `event`.",
)
EVENT_NOT_FOUND = Reason(
    "event-not-found",
    Fault.BAD_INPUT,
    "Label '{column}' at {party} lacks the job's `event`, or has more than two values and too "
    "few people on one side of it. Check the spelling, or make the label 0/1.",
)
SMALL_CLASS = Reason(
    "small-class",
    Fault.BAD_INPUT,
    "Label '{column}' at {party} has some people in a class, but fewer than its floor, so the "
    "counts would show their bins. Use more rows, or have every party allow `small-bins`.",
)
ONE_CLASS = Reason(
    "one-class",
    Fault.BAD_INPUT,
    "Label '{column}' needs both events and non-events among the parties' rows. "
    "Check `event`, or leave out `label`.",
)
TOO_MUCH_TO_MERGE = Reason(
    "too-much-to-merge",
    Fault.BAD_INPUT,
    "'{column}' has too many categories or bins to merge within these limits. "
    "Leave it out, lower `bins` or `max_bins`, or raise `min_share`.",
)
NO_BINS = Reason(
    "no-bins",
    Fault.BAD_INPUT,
    "This is not the result of a binning job that this release can read. "
    "Give the result folder of a job with `kind: binning`. After `vertical_binning`, a party "
    "without the labels needs `share_woe: true`.",
)
CUTS_UNPUBLISHED = Reason(
    "cuts-unpublished",
    Fault.BAD_INPUT,
    "This job ran with `publish_cuts: false`, so its bins cannot be applied or exported. "
    "Use its `binned` table, or run it again with published cuts.",
)
NO_WOE = Reason(
    "no-woe",
    Fault.BAD_INPUT,
    "This job had no `label`, so its bins have no WOE. Encode them as bin numbers.",
)
NONE_SELECTED = Reason(
    "none-selected",
    Fault.BAD_INPUT,
    "This job selected no feature. Leave out `--selected`, or loosen the job's `select`.",
)
NUL_IN_SQL = Reason(
    "nul-in-sql",
    Fault.BAD_INPUT,
    "A column name or a category holds a NUL character, which SQL cannot. Export JSON instead.",
)
