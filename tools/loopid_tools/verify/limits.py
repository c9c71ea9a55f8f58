"""The relative errors that float32 may show. A case that has none of its own takes the nearest."""

EXCITED = 5e-6
NO_FORGETTING = 2e-6
SCALED = 1e-6
ADC_RAW = 1e-2
ADC_CENTRED = 1e-3
WINDOW = 1e-5
WINDOW_LARGE = 3e-5
WINDOW_ADC = 2e-3
AFTER_QUIET = 3e-4
# Of a held model. A board that starts to hold a row later keeps a slightly different one.
DRIFT = 3e-2
EXACT = 0.0

# The two process models are different methods, so these limits are those of their answers. Both
# must be within 5% of a plant's step response. A lag can be traded for dead time or a second lag
# with little change in that, and friction for gain, so each of those alone gets twice as much.
RESPONSE = 0.05
TRADED = 0.1
# On a user's log neither knows the plant, and each is only ready within 20% of it.
LOGGED_RESPONSE = 0.2
# The PID designs search different grids for the same flat optimum.
INTEGRAL_GAIN = 0.1
MARGIN = 0.03

# The limit in double, as a share of that in single. RLS gains less: the floor under its pivots acts
# as a slight prior, which is the same in any precision.
IN_DOUBLE = 1e-4
IN_DOUBLE_WITH_FLOOR = 1e-1
# `ready` and `holding` may change this many of the model's rows before or after the host's.
FLAG_SLACK = 3
# A window with a higher condition number does not determine its parameters in float32.
MAX_CONDITION = 1e3
