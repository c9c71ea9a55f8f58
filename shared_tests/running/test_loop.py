import math
import time
from types import SimpleNamespace

import pytest

from loopid_tools.watch.decoder import Decoder, Sample
from support import micropython
from uloopid import ARX, PID, PRBS, ProcessModel, Ticker, run_loop
from uloopid.runtime.seconds import seconds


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


@pytest.mark.parametrize("failures", [3, 150])
def test_the_safe_write_outlasts_a_failing_bus(clock, failures):
    written, left = [], [failures]

    def write(u):
        if left[0]:
            left[0] -= 1
            raise OSError
        written.append(u)

    with pytest.raises(OSError):
        run_loop(lambda *_: 5, float, write, dt=0.01, telemetry=False)
    assert written == [0]


def test_a_safe_write_that_never_works_is_reported(clock):
    with pytest.raises(ZeroDivisionError):
        run_loop(lambda *_: 5, float, lambda u: 1 / u, dt=0.01, duration=0.1, telemetry=False)
    assert clock.now < 3_000_000


@pytest.mark.parametrize("safe", [100, -5])
def test_there_is_one_safe_output_even_outside_the_limits(clock, safe):
    pid, written = PID(1, 0, 0, 0.1, (0, 100), y_limits=(0, 90)), []
    read = iter([40, 95, 40, 95, 95, 95, 40]).__next__
    run_loop(pid, read, written.append, 50, safe_output=safe, duration=0.7, telemetry=False)
    assert written == [10, safe, 10] + [safe] * 5


def test_the_safe_output_is_the_one_set_last(clock):
    pid, written = PID(1, 0, 0, 0.1, (0, 100)), []
    read = lambda: setattr(pid, "safe_output", 30) or 0  # noqa: E731
    run_loop(pid, read, written.append, 50, duration=0.1, telemetry=False)
    assert written == [50, 30]


def slow_plant(clock, read_us):
    """A lag of 10 s and a gain of 2, whose sensor takes `read_us` to read."""
    plant = SimpleNamespace(y=0.0, u=0.0, at=0)

    def read():
        clock.work(read_us)
        plant.y += (2 * plant.u - plant.y) * -math.expm1((plant.at - clock.now) / 10e6)
        plant.at = clock.now
        return plant.y

    return read, lambda u: setattr(plant, "u", u)


def test_the_integral_counts_the_time_that_a_slow_sensor_takes(clock):
    written = []
    read = lambda: clock.work(750_000) or 0  # noqa: E731
    run_loop(PID(0, 1, 0, 0.1), read, written.append, 1, duration=30, telemetry=False)
    assert written[-2] == pytest.approx(30, abs=0.8)


def test_arx_fits_no_row_across_skipped_ticks(clock):
    model, prbs = ARX(1, 1), PRBS(hold=5)
    options = {"model": model, "dt": 0.1, "duration": 300, "telemetry": False}
    run_loop(lambda *_: prbs.step(), *slow_plant(clock, 750_000), **options)
    assert not model.ready


def test_a_process_model_keeps_its_place_in_time(clock):
    model, prbs = ProcessModel(), PRBS(hold=15)
    options = {"model": model, "dt": 0.1, "duration": 600, "telemetry": False}
    run_loop(lambda *_: prbs.step(), *slow_plant(clock, 750_000), **options)
    assert model.ready, model.reason
    assert (model.gain, model.time_constant) == pytest.approx((2, 100), rel=0.05)


def test_a_reading_beyond_y_limits_is_not_learned_from(clock):
    seen = []
    model = SimpleNamespace(update=lambda u, y: seen.append(y))
    pid, read = PID(1, 0, 0, 1, y_limits=(0, 80)), iter([20, 85.0, None, 21]).__next__
    run_loop(pid, read, float, 50, model=model, duration=4, telemetry=False)
    assert seen == [20, None, None, 21]


def test_a_subclass_with_a_step_of_its_own_survives_skipped_ticks(clock):
    class Doubled(PID):
        def step(self, setpoint, y):
            return 2 * super().step(setpoint, y)

    written = []
    read = lambda: clock.work(3_000_000) or 0  # noqa: E731
    run_loop(Doubled(0, 1, 0, 1), read, written.append, 1, duration=9, telemetry=False)
    assert written == [2, 8, 14, 0]


def test_a_model_of_several_signals_runs_with_the_default_telemetry(connect):
    console, model = connect(), ARX(1, 1, inputs=2, outputs=2)
    run_loop(
        lambda *_: (3, 4),
        lambda: [5, 6],
        len,
        None,
        model=model,
        dt=0.1,
        duration=1,
        safe_output=(0, 0),
    )
    samples = [event for event in Decoder().feed(console.heard()) if isinstance(event, Sample)]
    assert [(sample.u, sample.y) for sample in samples] == [(3, 5)] * 10


def test_phases_and_intervals_stay_exact_after_a_year():
    year = 365 * 86400
    late, later = seconds(year * 10**6 + 1000), seconds(year * 10**6 + 3000)
    assert (late % 6, late % 86400, late - year, later - late) == (0.001, 0.001, 0.001, 0.002)
    assert late > 5 and 2 * late == pytest.approx(2 * year)


@pytest.mark.parametrize("version", [None, micropython.OLDEST])
def test_a_schedule_that_needs_a_plain_float_gets_one(version):
    code = """
from uloopid.runtime.loop import Run
run = Run(lambda setpoint, y: setpoint, print, None)
for schedule in (lambda t: t % 2, lambda t: 2 * t):
    run.start(schedule, dt=0.25, telemetry=False)
    run._exact_time = True
    run.advance(4_000_001)
    run.tick(0)
"""
    assert micropython.run(code, version=version).split() == ["0.25", "2000000.5"]


@pytest.mark.parametrize("version", [None, micropython.OLDEST])
def test_on_micropython_it_is_silent_unasked_and_knows_whose_step_it_has(version):
    code = (
        "from uloopid import ARX, PID, run_loop\n"
        "u, pid = [], PID(2, 0, 0, 0.02, (1000, 2000))\n"
        "run_loop(pid.step, lambda: 1, u.append, 4, model=ARX(1, 1), duration=0.2)\n"
        "print(u[0], u[-1])"
    )
    assert micropython.run(code, version=version).split() == ["1006.0", "1000"]
