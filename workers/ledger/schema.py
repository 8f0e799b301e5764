"""The ledger's tables. Times are seconds since 1970, and errors are [code, party, column]."""

import sqlalchemy as sa

VERSION = 2  # A change here needs a revision in migrations/.

metadata = sa.MetaData()

# One row. Every writer locks it first, so that replicas take turns.
owner = sa.Table(
    "fedwarren_ledger",
    metadata,
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("party", sa.Text, nullable=False),
)

jobs = sa.Table(
    "fedwarren_jobs",
    metadata,
    sa.Column("job_id", sa.Text, primary_key=True),
    sa.Column("digest", sa.LargeBinary, nullable=False),
    sa.Column("submitter", sa.Text, nullable=False),
    sa.Column("parties", sa.JSON, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("signed", sa.LargeBinary, nullable=False),
    sa.Column("received", sa.Double, nullable=False),
    sa.Column("deadline", sa.Double, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("waiting_for", sa.Text),
    sa.Column("error", sa.JSON),
    sa.Column("detail", sa.Text),
    sa.Column("winner", sa.Text),  # the attempt whose tables are the result
    sa.Column("ended", sa.Double),
    # When to look at the job again. Null once it has ended, and everyone has been told.
    sa.Column("due", sa.Double, index=True),
    sa.Column("federation", sa.Text),  # null if the job's signature is too old to name one
    # As the rules stood when the job was received.
    sa.Column("datasets", sa.JSON),
    sa.Column("disclosures", sa.JSON),
    # When `forget` finished. It begins by emptying `signed`, and taking the ids out of `text`.
    sa.Column("forgotten", sa.Double),
)

# The leader's list of what is left to run. A step is free if it is not done and has no lease.
steps = sa.Table(
    "fedwarren_steps",
    metadata,
    sa.Column("job_id", sa.Text, primary_key=True),
    sa.Column("step", sa.Text, primary_key=True),
    sa.Column("done", sa.Boolean, nullable=False, default=False),
    sa.Column("attempt", sa.Text),
    sa.Column("lease", sa.Double),
    sa.Column("failures", sa.Integer, nullable=False, default=0),
    sa.Column("waits", sa.Integer, nullable=False, default=0),
    sa.Column("furthest", sa.Integer),  # the most checkpoints that a failed attempt came to
)

attempts = sa.Table(
    "fedwarren_attempts",
    metadata,
    sa.Column("job_id", sa.Text, primary_key=True),
    sa.Column("attempt", sa.Text, primary_key=True),
    sa.Column("step", sa.Text, nullable=False),
    sa.Column("replica", sa.Text, nullable=False),
    sa.Column("started", sa.Double),  # null until every party has joined
    sa.Column("ended", sa.Double),
    sa.Column("staged", sa.Boolean, nullable=False, default=False),
    sa.Column("error", sa.JSON),
    sa.Column("detail", sa.Text),
    sa.Column("inputs", sa.JSON),  # each dataset's fingerprint
    sa.Column("disclosed", sa.JSON),
    sa.Column("charge", sa.Integer),  # the number of the charge that it counts against, if any
    # The batches that it may have run, by their checkpoints' numbers. With no last, it is all.
    sa.Column("first_batch", sa.Integer),
    sa.Column("last_batch", sa.Integer),
)

# What counts against budgets. A job's charges are numbered from 0, and most jobs have just one.
charges = sa.Table(
    "fedwarren_charges",
    metadata,
    sa.Column("job_id", sa.Text, primary_key=True),
    sa.Column("unit", sa.Text, primary_key=True),  # a budget's name, or `openings`
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("dataset", sa.Text, primary_key=True),
    sa.Column("amount", sa.BigInteger, nullable=False),
    sa.Column("at", sa.Double, nullable=False, index=True),
)

# What one step leaves for the next, in pieces. Deleted when the job ends.
states = sa.Table(
    "fedwarren_states",
    metadata,
    sa.Column("job_id", sa.Text, primary_key=True),
    sa.Column("attempt", sa.Text, primary_key=True),
    sa.Column("piece", sa.Integer, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

# What a long step has finished so far, in pieces. Deleted when the job ends.
checkpoints = sa.Table(
    "fedwarren_checkpoints",
    metadata,
    sa.Column("job_id", sa.Text, primary_key=True),
    sa.Column("step", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("piece", sa.Integer, primary_key=True),
    sa.Column("attempt", sa.Text, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

# The latest alignment for each question. Deleted when any job on its dataset is forgotten.
alignments = sa.Table(
    "fedwarren_alignments",
    metadata,
    sa.Column("federation", sa.Text, primary_key=True),
    sa.Column("question", sa.LargeBinary, primary_key=True),
    sa.Column("dataset", sa.Text, nullable=False),
    sa.Column("job_id", sa.Text, nullable=False),
    sa.Column("attempt", sa.Text, nullable=False),
    sa.Column("made", sa.Double, nullable=False),
    sa.Column("basis", sa.LargeBinary, nullable=False),  # a digest of the ids that were offered
    sa.Column("common", sa.LargeBinary, nullable=False),  # a bit for each, in their order as text
)

# Where binning has divided a column's people, a row for each job that divided them further.
# Never deleted: later counts are safe only while they keep to these.
boundaries = sa.Table(
    "fedwarren_boundaries",
    metadata,
    sa.Column("dataset", sa.Text, primary_key=True),
    sa.Column("label", sa.LargeBinary, primary_key=True),  # UTF-8, since a name may hold a NUL
    sa.Column("column", sa.LargeBinary, primary_key=True),
    sa.Column("start", sa.BigInteger, primary_key=True),  # how many the column had before these
    sa.Column("added", sa.LargeBinary, nullable=False),  # msgpack: [[value, spelling], ...]
)
