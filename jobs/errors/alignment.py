"""Why an alignment fails."""

from fedwarren.jobs.errors import Fault, Reason

NO_COMMON_IDS = Reason(
    "no-common-ids",
    Fault.BAD_INPUT,
    "No id is held by every party. Check that `id` names the right columns, and that all "
    "parties write ids alike: leading zeros count, and see `id_format` for case and phones.",
)
TOO_MANY_IDS = Reason(
    "too-many-ids",
    Fault.BAD_INPUT,
    "{party} has more than 100 million ids, which is the most that can be aligned. "
    "Split the datasets by a rule that all parties share, such as an id's last digit.",
)
UNPROVEN_IDS = Reason(
    "unproven-ids",
    Fault.FATAL,
    "{party} could not prove the list of common ids, so the list was not used. "
    "Ask its operator whether it runs an unchanged fedwarren.",
)
UNLUCKY_HASH = Reason(
    "unlucky-hash",
    Fault.TRANSIENT,
    "{party} could not fit its ids in a hash table, which happens by chance less than once in "
    "a trillion jobs. Run the job again.",
)
