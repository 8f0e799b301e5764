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
# Blocks that the transfers' hash takes under one AES key. Each doubling loses one bit.
# libOTe has 1024, but here a new key costs as much as 2000 blocks.
BLOCKS_PER_KEY = 8192
# Silent OT's LPN problem: `ferret_b10` in emp-ot's tuning.h (July 2026), which its authors rate at
# about 128 bits. Its larger sets save up to a bit a transfer, and fall out of the cache.
# The code numbers a secret by 16 bits, so there must be exactly so many.
LPN_SECRETS, LPN_TREES, LPN_TREE_DEPTH = 1 << 16, 850, 10
# The VOLE's noise, from `getRegNoiseWeight` in libOTe's ConfigureCode.cpp for 128 bits and its
# code's distance of 1/4. We take the stricter of its bounds, (1 - 1/4)**312, which it uses for
# stationary noise, and which is the chance that noise in a large field misses a quarter of the
# vector. The other gives 128, and 248 in the version that volePSI pins.
NOISE_WEIGHT = 312
# A short vector is cut from a longer one, so that the noise stays sparse. libOTe allows 4.
FEWEST_LEAVES = 32

# Each use of a hash has its own string, so that no value of one can pass for another's. BLAKE2b
# takes up to 16 bytes, and BLAKE2s (the `fw1` strings) 8.
BASE_OT_DOMAIN = b"fedwarren1/co15"
SEED_TREE_DOMAIN = b"fedwarren1/ggm"
OT_HASH_DOMAIN = b"fedwarren1/tmmo"
TREE_HASH_DOMAIN = b"fedwarren1/cggm"
LPN_CODE_DOMAIN = b"fedwarren1/lpn"
SIDE_HASH_DOMAIN = b"fedwarren1/stmmo"
SIDE_TREE_DOMAIN = b"fedwarren1/scggm"
EQUALITY_DOMAIN = b"fedwarren1/equal"
COMMON_IDS_DOMAIN = b"fedwarren1/common"
OPRF_DOMAIN = b"fw1/oprf"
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
# Methods are chosen by their cost in bytes, both directions together. A trip counts as half of what
# 100 Mbit/s would carry in 20 ms, and an OT as more than a silent one sends, for the time it takes.
TRIP_COST, OT_COST = 1 << 18, 3
# The most OTs in one step of a batch of comparisons, which bounds memory.
COMPARISON_OTS = 1 << 22
# The most words that go through a shuffle's switches in one trip, which bounds memory.
SWITCHED_WORDS = 1 << 22
# Compared bits that are worth adding to a round of quickselect, to save another.
SPARE_BITS = 1 << 18
# What a long list may be cut into before the k smallest are sought.
GROUP_SIZES = (4, 8, 16, 32, 64, 128)
# Making a pad for a fetch takes about this share of the time that sending as much would.
PAD_COST = 1 / 32
# Quickselect's comparisons in each round of a typical run, for each record.
ROUND_SHARES = (0.2, 1, 0.1, 0.3, 0.1, 0.1, 0.05)

# ---- Must agree: alignment ----

# Each party checks the others' counts too, before it allocates anything.
MAX_IDS = 100_000_000
# Ids whose tags go in one message, so that the peer looks some up while more are made.
TAGGED_IDS_PER_MESSAGE = 16_384
# The VOLE's code is public. It need only look random.
CODE_SEED = b"fedwarren1/excv."
# The OPRF's G is AES under a public key, plus its input, like volePSI's `hashBlocks`.
STORED_HASH_KEY = b"fedwarren1/oprf."
# The most ids that are expected in one store. Smaller pieces need more padding and transfers.
IDS_PER_PIECE = 1 << 17

# ---- Must agree: binning ----

# The most pieces that a step splits a window of positions into, and the most splits that the last
# step chooses among, at four comparisons each. More take fewer trips and more bytes.
POSITION_PIECES, LAST_SPLITS = 13, 3
# With more searches than this at once, bytes cost more than trips, and steps have few pieces.
MANY_SEARCHES, FEW_PIECES = 1500, 4
# The pieces that a round of the search splits a window of bit patterns into. They have many more
# bits to find than positions do, by cheaper comparisons.
PATTERN_PIECES = 16
# The most values that a party holds sorted, at 8 bytes each. It decides which columns go together.
MOST_SORTED_VALUES = 125_000_000
# Correlations are added as whole numbers of 2**-36.
CORRELATION_UNITS = 1 << 36
# The most features that `max_corr` compares. Each pair costs a comparison.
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

# The most counters that a row's pad covers, and the runs of 126 rows in one message. Together
# they make about 250 kB, which stays in the cache.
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
# So many label values are too few to number rows with, however small the table.
FEW_LABEL_VALUES = 10

# Buckets in a party's first table, as a multiple of the depth at which k rows are expected in
# every party's list. More buckets cost comparisons, and fewer cost second passes. These certify
# about nine queries in ten or more, on independent normal columns.
DEPTH_FOR_TWO, DEPTH_FOR_MORE = 0.8, 0.6
# Below this many candidates in all, doubling the depth costs less than a second pass would.
SMALL_JOB = 3000
# Once the lists would hold more than this share of the rows, taking every row is cheaper.
MOST_NOMINATED_SHARE = 0.75
