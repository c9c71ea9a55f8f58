"""Where an estimator keeps its state, in its ints `k` and its floats `f`.

The saved state is these arrays, so a change here needs a new format version and a migration.
"""

# Ints that change as it runs. A model keeps more of its own, up to N.
BUSY = 0  # set while an update changes the state, so that an interrupted one shows
COUNT = 1  # two slots each: units and billions
REJECTED = 3
CURSOR = 5

# Ints fixed at construction. Those that end in _AT say where something starts in `f`.
N = 11
OUTPUTS = 12
PARAMETERS_AT = 13  # what the user reads: n for each output
ERROR_AT = 14  # one for each output
FACTOR_AT = 15
WIDTH = 16  # columns of the factor: n, and the outputs where they are rotated with the rest
FLOOR_AT = 17  # for each column, the pivot under which there is only rounding error
REST_AT = 18  # what only this kind of estimator keeps

# Floats. The first SETTINGS of them outlive a reset.
FORGETTING = 0
SETTINGS = 3
WEIGHT = 3
ROWS = 4  # how many rows the estimate rests on, after forgetting
ROW = 5  # the row at hand: n regressors, then the outputs
