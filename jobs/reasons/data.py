"""Why a job file, a config or a table cannot be used."""

from jobs.errors import Fault, Reason

BAD_JOB = Reason("bad-job", Fault.BAD_INPUT, "The job is not valid for {party}. Correct it.")
MISSING_COLUMN = Reason(
    "missing-column",
    Fault.BAD_INPUT,
    "{party} has no column '{column}'. Correct the job, or use `rename` in that dataset.",
)
MIXED_COLUMN = Reason(
    "mixed-column",
    Fault.BAD_INPUT,
    "Column '{column}' at {party} mixes numbers and text. "
    "Clean it, add its markers to `missing`, or list it as `categorical`.",
)
DATE_COLUMN = Reason(
    "date-column",
    Fault.BAD_INPUT,
    "Column '{column}' at {party} holds dates. Leave it out, or turn it into a number.",
)
REPEATED_ID = Reason(
    "repeated-id", Fault.BAD_INPUT, "Some ids repeat at {party}. Its own log says where."
)
EMPTY_ID = Reason(
    "empty-id", Fault.BAD_INPUT, "Some ids are empty at {party}. Its own log says where."
)
