from itertools import islice

import numpy as np
import pytest

from support import micropython
from uloopid import PRBS


@pytest.mark.parametrize("order", range(2, 21))
def test_every_order_has_the_flat_spectrum_of_a_maximal_sequence(order):
    prbs = PRBS(order)
    assert prbs.period == 2**order - 1
    sequence = np.fromiter(prbs, float, prbs.period)
    assert sequence.sum() == 1
    # Circular autocorrelation is -1 at every lag; a few lags stand for all where it is long.
    for lag in {1, 2, order, prbs.period // 3, prbs.period // 2} - {prbs.period}:
        assert sequence @ np.roll(sequence, lag) == -1
    assert list(islice(prbs, 3)) == list(sequence[:3])


def test_each_bit_is_held_between_the_two_levels():
    bits = list(islice(PRBS(5), 31))
    prbs = PRBS(5, hold=3, amplitude=100, centre=500)
    assert prbs.period == 93
    assert [prbs.step() for _ in range(93)] == [500 + 100 * bit for bit in bits for _ in range(3)]


def test_a_seed_shifts_the_sequence_and_reset_returns_to_it():
    prbs = PRBS(6, seed=17)
    first = list(islice(prbs, 40))
    whole = list(islice(PRBS(6), 126))
    assert [at for at in range(63) if whole[at : at + 40] == first] not in ([], [0])
    prbs.reset()
    assert list(islice(prbs, 40)) == first


@pytest.mark.parametrize(
    "setting", [{"order": 1}, {"order": 21}, {"hold": 0}, {"seed": 0}, {"amplitude": float("nan")}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        PRBS(**setting)


def test_it_steps_with_the_heap_locked():
    code = """
import micropython
from uloopid import PRBS
prbs, highs, i = PRBS(7, 2), 0, 0
micropython.heap_lock()
for i in range(254):
    highs += prbs.step() > 0
micropython.heap_unlock()
print(highs)
"""
    assert micropython.run(code).strip() == "128"


def test_a_setting_acts_on_the_next_tick_or_raises():
    prbs = PRBS(5, hold=100)
    prbs.amplitude, prbs.centre, prbs.hold = 2, 10, 1
    assert set(islice(prbs, 10)) == {8, 12}
    assert prbs.period == 31
    for name in ("order", "seed", "period"):
        with pytest.raises(AttributeError):
            setattr(prbs, name, 3)
