import time

import pytest

from support import micropython
from uloopid import ARX, PID, PRBS, Ticker, run_loop


def test_ticks_keep_their_grid_across_the_wrap(clock):
    ticker, times = Ticker(0.01), []
    for tick in range(10):
        clock.work(137 * tick)
        assert ticker.wait() == 1
        times.append(clock.now)
    assert times == list(range(10_000, 100_001, 10_000))
    assert ticker.overruns == 0


def test_a_late_tick_is_counted_and_the_grid_kept(clock):
    ticker = Ticker(0.01)
    clock.work(12_000)
    assert (ticker.wait(), ticker.overruns, clock.now) == (1, 1, 12_000)
    assert (ticker.wait(), ticker.overruns, clock.now) == (1, 1, 20_000)


def test_missed_ticks_are_skipped_and_not_run_in_a_burst(clock):
    ticker = Ticker(0.01)
    clock.work(54_000)
    assert (ticker.wait(), ticker.overruns) == (5, 1)
    assert (ticker.wait(), clock.now) == (1, 60_000)


def test_a_stall_of_over_half_the_clock_does_not_sleep_for_minutes(clock):
    ticker = Ticker(0.01)
    clock.work(600_000_000)
    ticker.wait()
    ticker.wait()
    assert (clock.now, ticker.overruns) == (600_010_000, 1)


@pytest.mark.parametrize("dt", [0, -1, 251, float("nan"), float("inf")])
def test_impossible_sample_times_are_refused(dt):
    with pytest.raises(ValueError, match="dt"):
        Ticker(dt)


def test_it_keeps_real_time_under_cpython():
    start = time.perf_counter()
    run_loop(lambda *_: 1, float, float, dt=0.005, duration=0.05, telemetry=False)
    assert time.perf_counter() - start > 0.049


def test_a_model_learns_from_the_loop(clock):
    y, prbs, model = [0.0], PRBS(), ARX(1, 1)

    def write(u):
        y[0] = 0.8 * y[0] + 0.5 * u

    options = {"model": model, "dt": 0.01, "duration": 2, "telemetry": False}
    assert run_loop(lambda *_: prbs.step(), lambda: y[0], write, **options) == 0
    assert model.count == 200
    assert model.a + model.b == pytest.approx([-0.8, 0.5])


def test_the_setpoint_may_follow_the_time_even_over_a_stall(clock):
    written = []

    def read():
        clock.work(250_000 if len(written) == 2 else 0)
        return 0

    options = {"dt": 0.1, "duration": 0.6, "safe_output": -1, "telemetry": False}
    assert run_loop(lambda setpoint, _: setpoint, read, written.append, lambda t: t, **options) == 1
    assert written == pytest.approx([0, 0.1, 0.2, 0.4, 0.5, -1])


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError, OSError, SystemExit])
@pytest.mark.parametrize(
    ("settings", "safe"),
    [({"limits": (-1, 1)}, 0), ({"limits": (2, 5)}, 2), ({"limits": (0, 9), "safe_output": 7}, 7)],
)
def test_any_exception_leaves_the_safe_output(clock, error, settings, safe):
    written = []

    def read():
        if len(written) == 3:
            raise error
        return 0

    with pytest.raises(error):
        run_loop(PID(1, 1, 0, 0.01, **settings), read, written.append, 100, telemetry=False)
    assert written[-2] != safe
    assert written[-1] == safe


def test_a_second_ctrl_c_does_not_skip_the_safe_output(clock):
    written, interrupts = [], [2]

    def write(u):
        if written and interrupts[0]:
            interrupts[0] -= 1
            raise KeyboardInterrupt
        written.append(u)

    with pytest.raises(KeyboardInterrupt):
        run_loop(lambda *_: 5, float, write, dt=0.01, telemetry=False)
    assert written == [5, 0]


@pytest.mark.parametrize(
    ("controller", "dt", "message"),
    [(max, None, "dt is needed"), (PID(1, 0, 0, 0.01), 0.02, "dt differs")],
)
def test_a_missing_or_conflicting_sample_time_is_refused(controller, dt, message):
    written = []
    with pytest.raises(ValueError, match=message):
        run_loop(controller, float, written.append, dt=dt)
    assert written == [0]


@pytest.mark.parametrize("version", [None, micropython.OLDEST])
def test_it_runs_with_telemetry_on_micropython(version):
    code = (
        "from uloopid import ARX, PID, run_loop\n"
        "u = []\n"
        "run_loop(PID(2, 0, 0, 0.02), lambda: 1, u.append, 4, model=ARX(1, 1), duration=0.1)\n"
        "print(u[0], u[-1])"
    )
    *lines, last = micropython.run(code, version=version).splitlines()
    assert last == "6.0 0.0"
    assert lines and all(line.startswith("~1") for line in lines)
