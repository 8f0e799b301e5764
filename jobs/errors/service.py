"""Why a worker refuses or abandons a job.

Where a sentence names a dataset, a disclosure or a peer, that word of the job travels as `column`.
"""

from fedwarren.jobs.errors import Fault, Reason


def _refusal(code: str, rule: str, why: str) -> Reason:
    sentence = f"{{party}} refused the job: {why} (rule `policy.{rule}`). Ask its operator."
    return Reason(code, Fault.REFUSED, sentence)


SUBMITTER_REFUSED = _refusal("submitter-refused", "submitters", "it takes no jobs from '{column}'")
PEER_REFUSED = _refusal("peer-refused", "peers", "it does not work with '{column}'")
KIND_REFUSED = _refusal("kind-refused", "kinds", "it does not run '{column}' jobs")
DATASET_REFUSED = _refusal("dataset-refused", "datasets", "it offers no dataset '{column}'")
COLUMN_REFUSED = _refusal("column-refused", "datasets.*.columns", "it offers no column '{column}'")
DISCLOSURE_REFUSED = _refusal("disclosure-refused", "disclosures", "it does not allow '{column}'")
RARE_LABEL_REFUSED = _refusal(
    "rare-label-refused",
    "disclosures",
    "fewer training people than the floor have some value of the label, so that results could "
    "name them, and it does not allow '{column}'",
)
MANY_LABELS_REFUSED = _refusal(
    "many-labels-refused",
    "disclosures",
    "the label has so many values for the training rows that results could tell rows apart, "
    "and it does not allow '{column}'",
)
LARGE_K_REFUSED = _refusal(
    "large-k-refused",
    "disclosures",
    "a k leaves out only one or two training rows, so that results could name them, "
    "and it does not allow '{column}'",
)
FEW_FEATURES_REFUSED = _refusal(
    "few-features-refused",
    "disclosures",
    "the job rests on fewer than three of a partner's columns (one that hardly varies in the "
    "training rows does not count), and it does not allow '{column}'",
)
VARIED_WEIGHTS_REFUSED = _refusal(
    "varied-weights-refused",
    "disclosures",
    "some party's weights vary within a class, so that weighted counts could set a person apart, "
    "and it does not allow '{column}'",
)
ZERO_WEIGHT_REFUSED = _refusal(
    "zero-weight-refused",
    "disclosures",
    "at some party one class weighs nothing, so that a scorecard's sums could show a person's "
    "label, and it does not allow '{column}'",
)
DISCLOSURE_REFUSALS = (
    VARIED_WEIGHTS_REFUSED,
    ZERO_WEIGHT_REFUSED,
    DISCLOSURE_REFUSED,
    RARE_LABEL_REFUSED,
    MANY_LABELS_REFUSED,
    LARGE_K_REFUSED,
    FEW_FEATURES_REFUSED,
)
DATASET_KIND_REFUSED = _refusal(
    "dataset-kind-refused", "datasets.*.kinds", "it does not run this kind of job on '{column}'"
)
NO_ID = _refusal("no-id", "datasets.*.id", "its policy has no `id` for '{column}'")
ID_REFUSED = Reason(
    "id-refused",
    Fault.REFUSED,
    "{party} refused the job: the job's `id` is not that of '{column}' (rule "
    "`policy.datasets.*.id`). Correct the job. A policy's `id` must hold only columns that name "
    "a person, since others can test guesses at them.",
)
LABEL_REFUSED = _refusal(
    "label-refused", "datasets.*.labels", "the job's label is not among the `labels` of '{column}'"
)
WEIGHT_REFUSED = _refusal(
    "weight-refused",
    "datasets.*.weights",
    "the job's weight is not among the `weights` of '{column}'",
)
LABEL_AS_FEATURE = Reason(
    "label-as-feature",
    Fault.REFUSED,
    "{party} refused the job: '{column}' may be a label or a weight there, and as a feature of a "
    "scorecard it could show a person's label (rule `policy.datasets.*.labels`). Leave it out.",
)
ID_AS_FEATURE = Reason(
    "id-as-feature",
    Fault.REFUSED,
    "{party} refused the job: '{column}' is an id there, which no policy lets be a feature or a "
    "label (rule `policy.datasets.*.id`). Take it out of the job, except as its `id`.",
)

_SEE_BUDGETS = "Ask its operator, whose `fedwarren history CONFIG --budgets` shows when it renews."
JOB_BUDGET_SPENT = Reason(
    "job-budget-spent",
    Fault.REFUSED,
    "{party} refused the job: the budget of jobs for '{column}' is spent "
    f"(rule `policy.datasets.*.budget.jobs`). {_SEE_BUDGETS}",
)
QUERY_BUDGET_SPENT = Reason(
    "query-budget-spent",
    Fault.REFUSED,
    "{party} refused the job: the budget for '{column}' has too few queries left "
    f"(rule `policy.datasets.*.budget.queries`). {_SEE_BUDGETS}",
)
VERTICAL_BUDGET_SPENT = Reason(
    "vertical-budget-spent",
    Fault.REFUSED,
    "{party} refused the job: the budget of vertical binning jobs for '{column}' is spent "
    f"(rule `policy.datasets.*.budget.vertical_jobs`). {_SEE_BUDGETS}",
)
SUBMITTER_UNKNOWN = Reason(
    "submitter-unknown",
    Fault.REFUSED,
    "{party} refused the job: it does not trust the submitter's certificate. Ask its operator.",
)

BAD_USAGE = Reason("bad-usage", Fault.BAD_INPUT, "The command cannot be run as it was given.")
BAD_SETTING = Reason(
    "bad-setting", Fault.BAD_INPUT, "A setting of {party} cannot be used. Its log says which."
)
JOB_ID_TAKEN = Reason(
    "job-id-taken", Fault.BAD_INPUT, "{party} knows another job by this id. Choose a new id."
)
UNKNOWN_JOB = Reason("unknown-job", Fault.BAD_INPUT, "No job has this id. Check its spelling.")
INPUT_CHANGED = Reason(
    "input-changed",
    Fault.FATAL,
    "The data of {party} changed between the steps of the job, or differs between its replicas. "
    "Submit the job again once it is steady.",
)
STARTING_OVER = Reason(
    "starting-over",
    Fault.TRANSIENT,
    "The data or the policy of {party} changed during the job, which had to start again.",
)
OVERTAKEN = Reason(
    "overtaken", Fault.TRANSIENT, "Another worker of {party} took over the job. Check its clocks."
)
SET_ASIDE = Reason(
    "set-aside", Fault.TRANSIENT, "The job is long, and waits for another long job at {party}."
)
STATE_LOST = Reason(
    "state-lost",
    Fault.FATAL,
    "{party} lacks what an earlier step of the job left. Give all its replicas one ledger.",
)
NOT_OF_FEDERATION = Reason(
    "not-of-federation",
    Fault.FATAL,
    "{party} received the job before an upgrade or a change of its `federation`, so the job's "
    "signature does not name the present one. Submit it again under a new id.",
)
CANCELLED = Reason("cancelled", Fault.FATAL, "The job was cancelled.")
REPLAYED = Reason("replayed", Fault.FATAL, "An invitation from {party} came a second time.")
RAN_TOO_LONG = Reason(
    "ran-too-long", Fault.FATAL, "The job's `timeout` passed while it ran. Allow it more time."
)
TIMED_OUT = Reason(
    "timed-out",
    Fault.FATAL,
    "The job's `timeout` passed while it waited for {party}. "
    "Run `fedwarren check` to see whether its worker answers you, or allow more time.",
)
OVERDUE = Reason(
    "overdue",
    Fault.FATAL,
    "The job's `timeout` passed while it waited for {party}, and no party has said how it ended. "
    "It may yet prove to be done: `fedwarren status` will tell once that party's worker runs. "
    "Run `fedwarren check` to see whether it answers you.",
)
NEVER_STARTED = Reason(
    "never-started",
    Fault.FATAL,
    "The process of {party} never took up the job. Check the machine's load, and the broker.",
)
STOPPING = Reason("stopping", Fault.TRANSIENT, "A worker of {party} was stopped during the job.")
WORKER_DIED = Reason(
    "worker-died", Fault.TRANSIENT, "A worker of {party} died during the job. Check its log."
)
JOB_PROCESS_DIED = Reason(
    "job-process-died",
    Fault.TRANSIENT,
    "The job's process at {party} was killed or ran out of memory. "
    "Give that worker more memory, or make the job smaller.",
)
LEDGER_FAILED = Reason(
    "ledger-failed",
    Fault.TRANSIENT,
    "{party} cannot use its ledger. Check that its database is running.",
)
LEDGER_LOST = Reason(
    "ledger-lost",
    Fault.TRANSIENT,
    "The ledger of {party} was deleted or replaced under its running worker, which takes no more "
    "work. Stop the worker, restore the ledger from a backup, and start it again.",
)
LEDGER_FULL = Reason(
    "ledger-full",
    Fault.FATAL,
    "The disk that holds the ledger of {party} is full or failing. Free some space there.",
)
UNEXPECTED = Reason(
    "unexpected", Fault.FATAL, "Something unexpected went wrong at {party}. Its log says what."
)
NOT_ENDED = Reason(
    "not-ended", Fault.BAD_INPUT, "The job has not ended. Wait for it, or cancel it, first."
)
TABLES_LOST = Reason(
    "tables-lost",
    Fault.FATAL,
    "The job was done, but {party} no longer has its tables, as after a restore from an earlier "
    "backup. The other parties keep theirs. Submit it again under a new id.",
)
NOT_WELL = Reason("not-well", Fault.FATAL, "A check failed.")
TOO_LATE = Reason("too-late", Fault.FATAL, "The job had already finished, and its tables stand.")
