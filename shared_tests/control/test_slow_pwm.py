from itertools import groupby

import numpy as np
import pytest

from uloopid import PID, SlowPWM, run_loop


def switched(demands, **settings):
    levels = []
    relay = SlowPWM(levels.append, **{"dt": 0.1, "period": 10, "full": 100, **settings})
    for u in demands:
        relay(u)
    return levels[1:]


def runs(levels, level):
    """The length of each whole stretch at that level."""
    stretches = [(key, len(list(group))) for key, group in groupby(levels)][:-1]
    return [length for key, length in stretches if key == level]


@pytest.mark.parametrize("u", [0.3, 5, 33.3, 50, 97])
@pytest.mark.parametrize("least", [{}, {"min_on": 6, "min_off": 18}])
def test_the_mean_is_u_and_it_switches_at_most_once_a_period(u, least):
    levels = switched([u] * 50_000, **least)
    assert 100 * np.mean(levels) == pytest.approx(u, abs=0.4)  # the last cycle is cut short
    assert len(runs(levels, 1)) <= 500
    if not least and 5 <= u <= 95:
        assert len(runs(levels, 1)) > 400  # whole ticks lengthen it a little


def test_no_demand_breaks_the_minimum_times_even_from_the_start():
    rng = np.random.default_rng(0)
    demands = np.repeat(rng.choice([0, 100, 20, 80, -5, 900, np.nan], 1000), 20)
    levels = switched(demands, min_on=6, min_off=18)
    assert (min(runs(levels, 1)), min(runs(levels, 0))) == (60, 180)


def test_the_ends_of_the_range_act_at_once():
    assert switched([100] * 3 + [0] * 2) == [1, 1, 1, 0, 0]


@pytest.mark.parametrize("wrapped", [False, True])
def test_run_loop_switches_off_at_once_for_a_glitch_and_at_its_end(wrapped):
    levels = []
    relay = SlowPWM(levels.append, 1e-4, period=1e-4, min_on=60)
    pid, readings = PID(1, 0, 0, 1e-4, (0, 1), y_limits=(0, 80)), iter([20, 70, 85, 20])
    write = (lambda u: relay(1.0 * u)) if wrapped else relay
    with pytest.raises(StopIteration):
        run_loop(pid, readings.__next__, write, 60, telemetry=False)
    assert levels == [0, 1, 1, 0, 1, 0]


def test_bad_settings_are_refused_with_the_relay_off():
    levels = []
    with pytest.raises(ValueError, match="period"):
        SlowPWM(levels.append, dt=1, period=0.5)
    assert levels == [0]
