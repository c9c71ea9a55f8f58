"""Where a model keeps its state, in its ints `c` and its floats `g`.

They start as an estimator's do (layout.py). There, ROW is the model's own copy of the row, and the
parameters, the factor and ROWS are those of the published model. The signals are *channels*: the
inputs, then the outputs, then a residual for each output. CURSOR is the head of their history.
"""

# Ints that change as it runs.
WAIT = 6  # rows to skip until every lag is a real sample
GRACE = 7  # one more than the refused ticks that can still be bridged; 0 starts afresh
PHASE = 8  # ticks into the block being decimated
STREAK = 9  # good rows running
STATUS = 10
PROVISIONAL = 0
LIVE = 1
HOLDING = 2

# Ints fixed at construction, and where things start in `g`.
INPUTS = 19
DECIMATE = 20
SETTLE = 21  # WAIT after a fresh start
BRIDGE = 22  # refused ticks in a row that the prefilter can bridge
MASK = 23  # the history is a ring whose length is a power of two
THETA_AT = 24  # the published parameters in the estimator's terms, then the constants 0 and -1
SAMPLE_AT = 25  # for each input and output: as given, last good, and the two filter stages
SUMS_AT = 26  # SUMS floats for each output; then F and F_best for each input
HISTORY_AT = 27
# Where tables start in `c`.
GROUPS_AT = 28  # the first column of each input, then n
PAIRS_AT = 29  # for each parameter that the user reads, the two floats whose difference it is
STEPS_AT = 30  # (operation, slot in the history), to the end
STEPS_END = 31
SLOTS = 32  # for each channel, the slot of its newest sample

# An output's running sums.
R = 0  # the estimator's squared errors
R_PUBLISHED = 1  # the published model's, less their slow part
SLOW = 2  # that slow part
NOISE = 3  # R for one row, when the model was published
EXPLAINED = 4  # by the inputs
TREND = 5  # the recent mean of EXPLAINED
SUMS = 6

# The steps that build a row.
LOAD = 0  # start the next column
ONE = 1  # start it as the constant
SUBTRACT = 2
MULTIPLY = 3

# Float settings.
LARGEST = 1  # a sample beyond this would overflow a row
SMOOTHING = 2  # the gain of each filter stage; 1 is no filter
