"""Why a job file, a config or a table cannot be used."""

from fedwarren.jobs.errors import Fault, Reason

BAD_JOB = Reason("bad-job", Fault.BAD_INPUT, "The job is not valid for {party}. Correct it.")
MISSING_COLUMN = Reason(
    "missing-column",
    Fault.BAD_INPUT,
    "{party} has no column '{column}'. Correct the job, or use `rename` in that dataset.",
)
EXTRA_COLUMN = Reason(
    "extra-column",
    Fault.BAD_INPUT,
    "{party} has a column '{column}' that another party lacks. Put it in the job's `exclude`, "
    "list the job's `features`, or use `rename` if the others call it something else.",
)
NOTHING_TO_EXCLUDE = Reason(
    "nothing-to-exclude",
    Fault.BAD_INPUT,
    "No party offers a column '{column}'. Correct the job's `exclude`.",
)
MIXED_COLUMN = Reason(
    "mixed-column",
    Fault.BAD_INPUT,
    "Column '{column}' at {party} mixes numbers and text. "
    "Clean it, add its markers to `also_missing`, or list it as `categorical`.",
)
MIXED_UNITS = Reason(
    "mixed-units",
    Fault.BAD_INPUT,
    "Column '{column}' at {party} is in more than one unit. Convert it to one.",
)
UNITS_DIFFER = Reason(
    "units-differ",
    Fault.BAD_INPUT,
    "Column '{column}' is not in one unit in all the job's tables: it is in two currencies, or "
    "in per cent in only some. Convert it to one, or leave it out.",
)
NO_ROWS = Reason(
    "no-rows", Fault.BAD_INPUT, "One of the job's datasets has no rows at {party}. Export it again."
)
ID_FORMATS_DIFFER = Reason(
    "id-formats-differ",
    Fault.BAD_INPUT,
    "The parties read their ids in different ways, so equal ids might not match. "
    "Set the same `id_format` in every party's dataset. Only a phone's region may differ.",
)
UNICODE_DIFFERS = Reason(
    "unicode-differs",
    Fault.BAD_INPUT,
    "The parties' libraries follow different versions of Unicode, so some ids of {party} might not "
    "match. Install the same pyarrow at every party.",
)
PHONE_PLANS_DIFFER = Reason(
    "phone-plans-differ",
    Fault.BAD_INPUT,
    "The parties have different numbering plans, so equal phone numbers might not match. "
    "Install the same version of the package phonenumbers at every party.",
)
FAULTY_LIBRARY = Reason(
    "faulty-library",
    Fault.FATAL,
    "The pyarrow of {party} does not compose accents, so its ids and categories would not match "
    "others'. Install pyarrow 26 or later there.",
)
NOT_A_PHONE = Reason(
    "not-a-phone",
    Fault.BAD_INPUT,
    "Some ids in column '{column}' at {party} are not phone numbers. Its own log says where.",
)
DATE_COLUMN = Reason(
    "date-column",
    Fault.BAD_INPUT,
    "Column '{column}' at {party} holds dates. Leave it out, or turn it into a number.",
)
REPEATED_ID = Reason(
    "repeated-id",
    Fault.BAD_INPUT,
    "Some ids repeat at {party}. Its own log says where. Set `duplicates` in that dataset.",
)
EMPTY_ID = Reason(
    "empty-id",
    Fault.BAD_INPUT,
    "Some ids are empty at {party}. Its own log says where. Set `empty_ids` in that dataset.",
)
DAMAGED_ID = Reason(
    "damaged-id",
    Fault.BAD_INPUT,
    "The ids in column '{column}' at {party} were saved as rounded numbers. Export them as text.",
)
AMBIGUOUS_NUMBER = Reason(
    "ambiguous-number",
    Fault.BAD_INPUT,
    "The numbers in column '{column}' at {party} can be read in two ways. "
    "Set `decimal` in that dataset.",
)
UNUSABLE_COLUMN = Reason(
    "unusable-column",
    Fault.BAD_INPUT,
    "Column '{column}' at {party} holds neither numbers nor text. Leave it out.",
)
BAD_CONFIG = Reason(
    "bad-config", Fault.BAD_INPUT, "The config of {party} is not valid. Its own log says why."
)
UNREADABLE_TABLE = Reason(
    "unreadable-table",
    Fault.BAD_INPUT,
    "{party} cannot read one of the job's datasets. Its own log has the cause and the fix.",
)
TABLE_TOO_LARGE = Reason(
    "table-too-large",
    Fault.BAD_INPUT,
    "A dataset at {party} is past the limits on size. Its own log says which.",
)
TABLE_CHANGED = Reason(
    "table-changed",
    Fault.TRANSIENT,
    "A dataset at {party} changed while the job read it. Submit the job again.",
)
DATABASE_UNREACHABLE = Reason(
    "database-unreachable",
    Fault.TRANSIENT,
    "{party} cannot reach its database. Its own log says why.",
)
DISK_FULL = Reason(
    "disk-full",
    Fault.FATAL,
    "{party} has no disk space left for the results. Free some and submit the job again.",
)
UNWRITABLE_RESULTS = Reason(
    "unwritable-results", Fault.FATAL, "{party} cannot store the results. Its own log says why."
)
RESULTS_TOO_WIDE = Reason(
    "results-too-wide",
    Fault.FATAL,
    "A result table has more columns than the database of {party} can hold in a row. "
    "Use fewer columns, or have that party store its results in a folder.",
)
UNREADABLE_RESULTS = Reason(
    "unreadable-results",
    Fault.BAD_INPUT,
    "{party} cannot read these results. Name the folder that holds a job's run.json.",
)
UNWRITABLE_FILE = Reason(
    "unwritable-file", Fault.BAD_INPUT, "{party} cannot write that file. Name another."
)
