"""The constants that all parties to a job must share.

Parties compare `PROTOCOL_VERSION` when they meet, and nothing else here. So it must rise whenever
a release changes one of these values or any message; tests/wire notices both.

What a party may choose for itself (cache tiles, timeouts) stays beside its code, as does what is
part of an algorithm's definition. The daemon imports this module, so it imports nothing. A Numba
kernel must not read it: its cached code would keep the old value.
"""

PROTOCOL_VERSION = 2

# ---- Affect security, and must agree ----

# A seed or key, and the base OTs that OT extension starts from: 128-bit computational security.
SEED_BYTES = 16
BASE_OTS = 128
# A false match in alignment has probability 2**-40.
STATISTICAL_BITS = 40
# The OPRF's code. Two codewords differ in under 128 bits with probability 2**-102.
CODE_BITS = 512
# Blocks that the transfers' hash takes under one AES key. Each doubling loses one bit.
# libOTe has 1024, but here a new key costs as much as 2000 blocks.
BLOCKS_PER_KEY = 8192
# Silent OT's LPN problem: `ferret_b10` in emp-ot's tuning.h (July 2026), which its authors rate at
# about 128 bits. Its larger sets save up to a bit a transfer, and fall out of the cache.
# The code numbers a secret by 16 bits, so there must be exactly so many.
LPN_SECRETS, LPN_TREES, LPN_TREE_DEPTH = 1 << 16, 850, 10

# Each use of a hash has its own string, so that no value of one can pass for another's. BLAKE2b
# takes up to 16 bytes, and BLAKE2s (the `fw1` strings) 8.
BASE_OT_DOMAIN = b"fedwarren1/co15"
SEED_TREE_DOMAIN = b"fedwarren1/ggm"
OT_HASH_DOMAIN = b"fedwarren1/tmmo"
TREE_HASH_DOMAIN = b"fedwarren1/cggm"
LPN_CODE_DOMAIN = b"fedwarren1/lpn"
EQUALITY_DOMAIN = b"fedwarren1/equal"
COMMON_IDS_DOMAIN = b"fedwarren1/common"
OPRF_DOMAIN = b"fw1/kkrt"
ID_SALT_DOMAIN = b"fw1/ids"
ID_SUMS_DOMAIN = b"fw1/sums"

# ---- Must agree, and never change: parties need them to reach the greeting ----

# The first byte of every message between parties.
LINK_MARK = 1
# Hashed with the job and the attempt into the name of a mailbox, and into the greeting.
CHANNEL_DOMAIN = "fedwarren/channel/1"

# ---- Must agree: the link ----

# What may be on its way to a peer, or twice this while both send. The broker holds no more.
WINDOW_BYTES = 8 << 20
# The largest frame, and the largest list of names or counts, that a party accepts.
MAX_FRAME_BYTES = 4 << 20
MAX_VALUE_BYTES = 1 << 26

# ---- Must agree: transfers and comparisons ----

# Levels of a seed tree in SoftSpokenOT. More send fewer bytes, and each doubles the work.
SEED_TREE_DEPTH = 4
# Starting silent OT costs as many bytes as 105,000 of SoftSpokenOT's transfers, and two trips,
# which are worth as many again. It also takes some 30 ms.
SILENT_FROM = 300_000
# Silent transfers that are made before they are asked for, at 16 bytes of memory each.
MOST_OTS_AHEAD = 2_000_000
# Transfers in one message. More would fall out of the cache.
OTS_PER_MESSAGE = 61_952
# A fetch's leaves that are grown at once, unless one table has more, and hashed for one message.
FETCH_LEAVES, FETCH_LEAVES_PER_MESSAGE = 1 << 18, 1 << 17
# Words of a look-up's tables in one message.
LOOKUP_WORDS_PER_MESSAGE = 1 << 18
# Bits compared in one go. It bounds memory, and is about 15 MB of traffic each way, so that a slow
# link is kept busy between waits.
COMPARED_BITS = 1 << 22
# Keeping the k smallest. With fewer records than this for each one kept, a network alone is as
# cheap as groups.
GROUPS_FROM = 8
# Ranking takes twelve trips where a network takes over a hundred, for about three times the
# work. It is used up to this many pairs of records, and this many words to select from.
RANKED_PAIRS = 1 << 16
RANKED_WORDS = 1 << 21

# ---- Must agree: alignment ----

# Each party checks the others' counts too, before it allocates anything.
MAX_IDS = 100_000_000
# Functions of the OPRF in one message, and in one pass over its streams. A pass is long, since each
# call to AES has a fixed cost.
OPRFS_PER_MESSAGE = 4096
OPRFS_PER_PASS = 15 * OPRFS_PER_MESSAGE
# Ids whose tags go in one message, so that the peer looks some up while more are made.
TAGGED_IDS_PER_MESSAGE = 16_384

# ---- Must agree: binning ----

# The most pieces that a round of the search splits a window into. More take fewer rounds and more
# comparisons. Patterns have many more bits to find, by cheaper comparisons.
POSITION_PIECES = 8
PATTERN_PIECES = 16
# The most values that a party holds sorted, at 8 bytes each. It decides which columns go together.
MOST_SORTED_VALUES = 125_000_000
# Correlations are added as whole numbers of 2**-36.
CORRELATION_UNITS = 1 << 36
# The most features that `max_corr` compares. Each pair costs about 300 bytes.
MOST_CORRELATED = 1000

# Each party merges and ranks for itself, and these make all arrive at the same bins.
# IV is counted in whole units, so that sums are exact and ties fall alike on every machine. Each
# bin costs a few, so that rounding never pays for a cut that adds nothing.
UNITS_PER_IV = 2.0**40
BIN_COST = 2
# IVs that agree to this many digits are ranked in the job's order.
IV_DIGITS = 10
# Chi-squared with one degree of freedom exceeds this one time in twenty.
CHI_SQUARED_LIMIT = 3.841458820694124

# Weights and a fit's sums are added as whole numbers of 2**-57 of the most that they could be.
REAL_SUM_BITS = 57

# ---- Must agree: scorecards ----

# How finely a party rounds its sums; see `Precision`. The second applies with `small-bins`.
GUARDED_FIT = (2.0**-6, 2.0**-14, 2.0**-10)
EXACT_FIT = (2.0**-24, 2.0**-40, 2.0**-30)
# Each step shows more sums, so a job gets only so many: in one fit, and in all.
MOST_FIT_STEPS, MOST_POOLED_STEPS = 40, 400
MOST_FITS, MOST_MODEL_FEATURES = 100, 500

# ---- Must agree: vertical binning ----

# The most counters that a row's pad covers, and the batches of 127 rows in one message. Together
# they make about 500 kB, which stays in the cache.
HISTOGRAM_STRIP = 512
HISTOGRAM_LANES = 8
# Noise of k is added with probability in proportion to exp(-|k| / NOISE_SCALE).
NOISE_SCALE = 2

# ---- Must agree: KNN ----

# The turns that deal rows into buckets are public. They need only look random.
BUCKET_TURNS_SEED = b"fedwarren1/rows."
# Query-row pairs handled at once, which bounds the memory of distances.
BLOCK_PAIRS = 1 << 21
# Words of candidates that a lane holds at once. They take a few hundred trips however many
# they are, so more wait less and take more memory.
CANDIDATE_WORDS = 3 << 19
# Two lanes keep a slow line full. They pay off from this many query-row pairs.
LANES, LANES_FROM = 2, 1 << 24

# A search is long from this effort, which is counted in query-row pairs of about 10 bytes each.
# A candidate costs as much as this many.
LONG_EFFORT, CANDIDATE_EFFORT = 1 << 25, 30
# A long search has this many batches, as far as a batch's effort stays within these bounds.
BATCHES, BATCH_EFFORT = 10, (1 << 22, 1 << 27)
# Until an interruption, a batch has at least this effort for each second that a message takes, as
# the best of a few trials. At 100 Mbit/s its trips then take about a twentieth of its time.
BATCH_EFFORT_A_SECOND, LATENCY_TRIALS, FEWEST_BATCHES = 1 << 33, 8, 3

# A distance's bits after the point. 2**-27 is under 1e-8. Manhattan distances are not squared, and
# squaring magnifies errors.
EUCLIDEAN_FRACTION_BITS, MANHATTAN_FRACTION_BITS = 27, 30
# With `scale: none`, rounding may swap only distances within 1e-18. That needs 60.8 bits.
UNSCALED_FRACTION_BITS = 61
# For distances that are shown, inverted or transformed, where even tiny ones must be right.
SHOWN_FRACTION_BITS = 90
# Its bits before the point in each pass. The last is the limit: about 3e38.
MAX_RANGE_BITS = 128
SCALED_RANGES = (7, 16, 72, MAX_RANGE_BITS)
UNSCALED_RANGES = (40, 40, 72, MAX_RANGE_BITS)
# A label is rounded to this many bits of the largest, so means keep a float's precision unless
# the labels span twelve orders of magnitude.
LABEL_MAGNITUDE_BITS = 92

# Buckets in a party's first table, as a multiple of the depth at which k rows are expected in
# every party's list. More buckets cost comparisons, and fewer cost second passes. These certify
# about nine queries in ten or more, on independent normal columns.
DEPTH_FOR_TWO, DEPTH_FOR_MORE = 0.8, 0.6
# Below this many candidates in all, doubling the depth costs less than a second pass would.
SMALL_JOB = 3000
# Once the lists would hold more than this share of the rows, taking every row is cheaper.
MOST_NOMINATED_SHARE = 0.75
