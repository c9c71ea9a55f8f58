"""Where a PID keeps its state, in its floats `f` and its ints `k`. Time is in ticks."""

OUTPUT = 0
SETPOINT = 1
READING = 2
LOW = 3
HIGH = 4
SAFE = 5
KP = 6
KI = 7
KD = 8
SMOOTHING = 9  # the coefficient of each of the derivative's two low-pass stages
KICK = 10  # the part of kp that a set-point change does not see: kp (1 - weight)
INTEGRAL = 11
CARRY = 12
LAST_SETPOINT = 13
LAST_READING = 14
ROUGH_SLOPE = 15
SLOPE = 16
PID_FLOATS = 17

STARTED = 0
MISSED = 1  # ticks since the last usable reading
PID_INTS = 2

# The output is held through this many unusable readings in a row, and is then made safe.
MOST_MISSED = 25
