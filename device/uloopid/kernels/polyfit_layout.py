"""The floats that a polynomial fit keeps beyond an estimator's."""

# Settings; a reach of 0 means that no span was given.
SPAN_CENTRE = 1
SPAN_REACH = 2

# From REST_AT.
ORIGIN = 0
REACH = 1
SQUARES = 2  # the sum of squared residuals
SCALED = 3  # the coefficients of t
