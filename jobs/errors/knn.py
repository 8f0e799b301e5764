"""Why a KNN job fails."""

from fedwarren.jobs.errors import Fault, Reason

INFINITE_VALUE = Reason(
    "infinite-value",
    Fault.BAD_INPUT,
    "Column '{column}' at {party} holds an infinite value. Replace it, or leave the column out.",
)
TOO_FAR = Reason(
    "too-far",
    Fault.BAD_INPUT,
    "A distance is too large to hold. Look for a stray huge value, or rescale its column.",
)
TOO_FEW_ROWS = Reason(
    "too-few-rows",
    Fault.BAD_INPUT,
    "Too few labelled training rows are held by every party: none, or too few for k, or fewer than "
    "the floor (10, unless a policy raises it or all allow `neighbours`). Check k, that `id` names "
    "the right columns, and that all parties write ids alike, leading zeros included.",
)
NOT_CLASSES = Reason(
    "not-classes",
    Fault.BAD_INPUT,
    "The label '{column}' at {party} has fractions or over 100 classes. Use `task: regress`.",
)
NOT_A_QUANTITY = Reason(
    "not-a-quantity",
    Fault.BAD_INPUT,
    "`task: regress` needs finite numbers in the label '{column}' at {party}. "
    "Clean it, or use `task: classify`.",
)
NOT_A_FEATURE = Reason(
    "not-a-feature",
    Fault.BAD_INPUT,
    "Column '{column}' is the id or the label, or is listed twice. Take it out of `features`.",
)
WEIGHT_UNUSED = Reason(
    "weight-unused",
    Fault.BAD_INPUT,
    "`feature_weights` names '{column}', which is not among the job's features at {party}. "
    "Correct its spelling, or add it to `features`.",
)
ID_NAME_TAKEN = Reason(
    "id-name-taken",
    Fault.BAD_INPUT,
    "The id column '{column}' has the name of a result column. Use `rename` in the datasets.",
)
NO_LABELS = Reason(
    "no-labels",
    Fault.BAD_INPUT,
    "The label '{column}' at {party} is empty in every training row. Check `label` and `train`.",
)
LABELS_DIFFER = Reason(
    "labels-differ",
    Fault.BAD_INPUT,
    "The label '{column}' at {party} is written one way in `train` and another in `query`, "
    "such as 0/1 and yes/no. Write them alike.",
)
NO_COORDINATES = Reason(
    "no-coordinates",
    Fault.BAD_INPUT,
    "No party has a feature to measure distance by. Ids, labels and dates are left out.",
)
UNKNOWN_CATEGORICAL = Reason(
    "unknown-categorical",
    Fault.BAD_INPUT,
    "`categorical` lists '{column}', which no party has. Correct the job.",
)
