"""Readings that are a sensor's code for a fault, and no measurement."""

import numpy as np

from loopid.logs.log import Flags, Floats

CODES = [
    *(-127, -196.6),  # a DS18B20 that does not answer, in Celsius and Fahrenheit
    *(85, 185),  # the same, before its first conversion
    *(1023.75, 2047.75),  # a MAX6675 or MAX31855 whose bits are all set
    *(-242.02, 988.79),  # a MAX31865 at either end of its range
    -273.15,  # a thermistor that is open or shorted
    *(8190, 8191),  # a VL53L0X with nothing in range
    *(-999, -9999, -32768, 32767, 65535),  # what programs write for "no reading"
]
# A code lies further than this many of the signal's large steps from the readings beside it.
LEAP = 10


def fault_codes(y: Floats) -> Flags:
    """The runs of a code that y leaps into and out of. It may pass through such a value too."""
    coded = np.isin(y, CODES)
    sound = np.flatnonzero(~coded & np.isfinite(y))
    if not coded.any() or len(sound) <= coded.sum() or np.ptp(y[sound]) == 0:
        return np.zeros(len(y), bool)
    steps = np.abs(np.diff(y[sound]))
    large = np.quantile(steps[steps > 0], 0.9)
    after = np.searchsorted(sound, np.flatnonzero(coded))
    beside = y[sound[np.clip([after - 1, after], 0, len(sound) - 1)]]
    coded[coded] = np.abs(beside - y[coded]).min(axis=0) > LEAP * large
    return coded
