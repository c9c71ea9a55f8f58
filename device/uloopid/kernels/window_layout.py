"""The ints that a window keeps beyond an estimator's."""

RING_CURSOR = 6
WINDOW = 19
RING_AT = 20
