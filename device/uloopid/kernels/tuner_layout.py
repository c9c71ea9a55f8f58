"""Where a self-tuning loop keeps its state.

Its floats `f` and ints `k` continue those of kernels/pid_layout.py. Its regression has floats `g`
and ints `j`, which continue those of kernels/layout.py. A block is the mean of k[BLOCK] ticks.
"""

# f: set by the tuner.
Y_LOW = 17
Y_HIGH = 18
DITHER = 19  # added to the set-point
PUSH = 20  # added to the output
LEVEL_SMOOTHING = 21
ERROR_SMOOTHING = 22
BAND = 23  # a smaller error is no event
SWING_BAND = 24  # a smaller oscillation is no event
TOLERANCE = 25  # the factor by which the plant's gain may differ from the model's
DEPTH = 26  # the size of a probe, in u
FLOOR = 27  # the rms by which a good model may miss a block
LEAST_RESPONSE = 28  # the rms below which a response may be the sensor's own doing

# f: what is known of the sensor.
LEVEL = 29  # y, smoothed
PREVIOUS = 30
CHANGE = 31
MEAN_CHANGE = 32
ROUGHNESS = 33  # the mean size of y's second difference
QUANTUM = 34  # the smallest change seen

# f: the block under way, less the origins.
U_ORIGIN = 35
Y_ORIGIN = 36
U_SUM = 37
Y_SUM = 38

# f: the watch on a closed loop.
ERROR = 39  # smoothed
EXTREME = 40
LAST_EXTREME = 41
LAST_SIZE = 42  # one for each side
SWING_SETPOINT = 44
WINDOW_SETPOINT = 45
U_START = 46
Y_START = 47
STRETCH_U = 48
STRETCH_Y = 49
LAST_STRETCH_Y = 50
BIAS = 51  # the u that would hold y at its origin, as last confirmed
NEW_BIAS = 52
RATIO = 53  # the plant's gain over the model's, in the last window
MEAN_RATIO = 54  # less 1, over the last few windows
FALSE_ALARMS = 55
RING = 56  # the last RING_SIZE blocks of u
RING_SIZE = 16

# f: for each block of the experiment, the mean u, the mean y and the share of usable readings.
RECORD = 72
CAPACITY = 120

# k: set by the tuner.
DRIVE = 2
RECORDING = 3
WATCH = 4
BLOCK = 5

# k: counts.
EVENT = 6
READINGS = 7
SPIKED = 8
TICKS = 9  # in this block
USABLE = 10
BLOCKS = 11  # in the record
DROPPED = 12  # from the front of the record
SIDE = 13  # 1 while the error falls
SWING_TICKS = 14
LAST_SWING_TICKS = 15  # one for each side
SWINGS = 17
CURSOR = 18
AGE = 19  # blocks in this window
LEFT = 20
CALM = 21  # blocks since the error left its band
STEPPED = 22  # the set-point has jumped in this window
PROBING = 23
MISFITS = 24
TRIAL = 25  # windows until new gains count as good
STRETCH_AGE = 26
SIGNS = 27  # bits: y has been below, above the set-point in this stretch
STALLS = 28
TUNER_INTS = 29

# What drives the output.
STOPPED = 0
OPEN = 1
CLOSED = 2

# How much is watched, besides oscillation.
NOTHING = 0
STALLING = 1  # there is no model
EVERYTHING = 2

# Events, which the kernel leaves for the tuner.
BEYOND_LIMITS = 1
NO_READINGS = 2
OSCILLATING = 3
CHANGED = 4
NO_RESPONSE = 5

WINDOW = 48  # blocks; four times the closed loop's response time

# g: for the estimators' kernels, after their row.
SOLUTION = 13
PIVOT_FLOORS = 20
FACTOR = 27
INPUT_PIVOT = 39  # in a factor of the linear columns alone
SPREAD = 63

# g: the model m y'' + y' + a y = b u(t - delay) + c, with time in blocks.
A = 64
M = 65
B = 66
FRACTION = 67
STEP_GAIN = 68  # 1 / (2 m + 1 + a / 2)
# g: three copies of the model's filter, two states each, and what the regression sums.
OF_INPUT = 69
OF_ONE = 71
OF_OUTPUT = 73
LAST_OUTPUT = 75
SQUARES = 76
WEIGHTS = 77
LINEAR = 78  # the four linear parameters that the sensitivities are taken at
SNAPSHOT = 82  # a copy of the record

# j
WHOLE = 19  # the delay, less half a block, is WHOLE + FRACTION
FREE = 20  # bits: which of the delay, a and m may move
MEASURED = 21  # take sensitivities at the measured y, as Steiglitz and McBride do
NEXT = 22
FIRST = 23  # earlier rows only run the filters
END = 24

LINEAR_COLUMNS = 4
COLUMNS = 7
DELAY_FREE = 1
A_FREE = 2
M_FREE = 4
