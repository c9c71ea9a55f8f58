"""The limits of docs/numerics.md in float32. `make soak` runs them at full length."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import loopid
from loopid_dev.golden import scenarios
from loopid_dev.golden.scenarios import Record, lagged
from support import micropython
from support.long_run import long_run, write_package


def lengths(short, full):
    return pytest.mark.parametrize("rows", [short, pytest.param(full, marks=pytest.mark.long)])


def within(limit, found, exact):
    worst = np.max(np.linalg.norm(found - exact, axis=-1) / np.linalg.norm(exact, axis=-1))
    print(f" {worst:.1e} of {limit:.0e}")
    assert worst <= limit


def rls(rows, forgetting):
    found = long_run(f"RLS({rows.x.shape[1]}, {forgetting})", rows)[0]
    return found, loopid.rls(*rows, forgetting).theta


def window(rows, length):
    found = long_run(f"FixedMemoryLS({rows.x.shape[1]}, {length})", rows)[0]
    return found, loopid.fixed_memory(*rows, length).theta


def centred(record):
    return Record(*(signal - scenarios.ADC_LEVEL for signal in record))


def excited(rows, n):
    return lagged(scenarios.excited(rows), 2, n - 2)


@lengths(20_000, 1_000_000)
@pytest.mark.parametrize("n", [4, 16])
def test_rls_excited(rows, n):
    found, exact = rls(excited(rows, n), 0.99)
    within(5e-6, found[50:], exact[50:])


@lengths(200_000, 10_000_000)
def test_rls_without_forgetting(rows):
    found, exact = rls(excited(rows, 4), 1.0)
    within(2e-6, found[50:], exact[50:])


@pytest.mark.parametrize(("shift", "limit"), [(Record._make, 1e-2), (centred, 1e-3)])
def test_rls_on_adc_counts(shift, limit):
    found, exact = rls(lagged(shift(scenarios.adc_counts(30_000)), constant=True), 0.999)
    within(limit, found[1000:, 1:], exact[1000:, 1:])


@pytest.mark.parametrize("factor", [1e-4, 1e4])
def test_rls_in_other_units(factor):
    found, exact = rls(lagged(scenarios.scaled(5000, factor)), 0.99)
    within(1e-6, found[50:], exact[50:])


@lengths(20_000, 1_000_000)
@pytest.mark.parametrize("spell", ["noiseless", "zeros", "constant"])
def test_rls_outlasts_a_lack_of_excitation(rows, spell):
    found, exact = rls(lagged(scenarios.quiet_spell(spell, rows, after=2000)), 0.99)
    assert np.isfinite(found).all()
    within(5e-6, found[-500:], exact[-500:])


@lengths(20_000, 1_000_000)
@pytest.mark.parametrize(("n", "limit"), [(4, 1e-5), (16, 3e-5)])
def test_window_excited(rows, n, limit):
    found, exact = window(excited(rows, n), 50)
    within(limit, found[50:], exact[50:])


@pytest.mark.parametrize("factor", [1e4, 1e6])
def test_window_with_an_outlier(factor):
    found, exact = window(lagged(scenarios.outlier(1000, factor, 300)), 50)
    within(1e-5, found[50:], exact[50:])


@pytest.mark.parametrize("spell", scenarios.SPELLS)
def test_window_after_a_quiet_spell(spell):
    rows = lagged(scenarios.quiet_spell(spell, 3000))
    found, exact = window(rows, 50)
    determined = np.linalg.cond(sliding_window_view(rows.x, 50, axis=0)) < 1e3
    determined[:3450] = False
    within(3e-4, found[49:][determined], exact[49:][determined])


def test_window_on_adc_counts():
    found, exact = window(lagged(centred(scenarios.adc_counts(30_000)), constant=True), 1000)
    within(2e-3, found[1000:, 1:], exact[1000:, 1:])


@pytest.mark.parametrize(("setting", "limit"), [("forgetting=0.999", 1e-3), ("window=1000", 2e-3)])
def test_arx_on_raw_adc_counts(setting, limit):
    record = scenarios.adc_counts(30_000)
    found, _, holding = long_run(f"ARX(2, 2, {setting})", record)
    rows = lagged(centred(record), constant=True)
    exact = (
        loopid.rls(*rows, 0.999) if "0.9" in setting else loopid.fixed_memory(*rows, 1000)
    ).theta
    live = ~holding[1002:]
    assert live.mean() > 0.5
    within(limit, found[1002:, :4][live], exact[1000:, 1:][live])


@pytest.mark.parametrize("seeds", [1, pytest.param(4, marks=pytest.mark.long)])
@pytest.mark.parametrize("setting", ["forgetting=0.99", "window=150"])
@pytest.mark.parametrize("spell", scenarios.SPELLS)
def test_the_model_is_kept_through_a_quiet_spell(spell, setting, seeds):
    end = 500 + 50_000
    for seed in range(seeds):
        record = scenarios.quiet_spell(spell, 50_000, seed=seed)
        found, ready, holding = long_run(f"ARX(2, 2, {setting})", record)
        found, after = found[:, :4], np.concatenate(scenarios.PLANT_B)
        assert ready[499:].all() and holding[1000:end].all() and not holding[[499, -1]].any()
        within(0.03, found[500:end], found[499])
        off = np.linalg.norm(found[end:] - after, axis=1) / np.linalg.norm(after)
        print(f" follows in {np.argmax(off < 0.02)} rows")
        assert off[:600].min() < 0.02 and off[600:].max() < 0.04
        assert off.max() < 1.1 * off[0], "a burst on resumption"


TWO_SPELLS = """
from uloopid import RLS, PolyFit
def feed(est, points, rows):
    update = est.update
    for _ in range(rows // len(points)):
        for x, y in points:
            update(x, y)
est = {learner}
feed(est, {first}, {rows})
feed(est, {second}, {rows})
print(est.theta + est.stderr)
"""


def two_spells(learner, first, second, rows, tmp_path):
    write_package(tmp_path)
    program = TWO_SPELLS.format(learner=learner, first=first, second=second, rows=rows)
    return np.reshape(eval(micropython.run(program, [tmp_path])), (2, -1))


@lengths(1_000_000, 20_000_000)
@pytest.mark.parametrize(("learner", "x"), [("RLS(1)", [0.1]), ("PolyFit(0)", 0.1)])
def test_every_row_counts_however_many_came_before(learner, x, rows, tmp_path):
    """Plain float32 sums give 3.79 for the mean of 2e7 ones and 2e7 fives."""
    theta, stderr = two_spells(learner, [(x, 1.0)], [(x, 5.0)], rows, tmp_path)
    scale = 10 if learner == "RLS(1)" else 1
    within(1e-5, theta, [3 * scale])
    within(1e-4, stderr, [2 * scale / np.sqrt(2 * rows)])


@lengths(1_000_000, 20_000_000)
@pytest.mark.parametrize("learner", ["RLS(2)", "PolyFit(1)", "RLS(2, 1 - 2**-22)"])
def test_a_late_move_of_the_operating_point_is_followed(learner, rows, tmp_path):
    """Here it is U that would stop changing."""
    spells = [[(29600.0, 1.0), (30400.0, 2.0)], [(30000.0, 3.0), (30800.0, 7.0)]]
    given = [[([1.0, x] if "RLS" in learner else x, y) for x, y in spell] for spell in spells]
    theta, _ = two_spells(learner, *given, rows, tmp_path)
    x, y = np.reshape(spells, (4, 2)).T
    faded = (1 - 2**-22) ** rows if "22" in learner else 1
    within(1e-4, theta, np.polyfit(x, y, 1, w=np.sqrt([faded, faded, 1, 1]))[::-1])


def textbook(rows, forgetting):
    """The covariance form in float32, from P0 = 1000 I."""
    n, lam = rows.x.shape[1], np.float32(forgetting)
    p, theta, found = np.eye(n, dtype=np.float32) * 1000, np.zeros(n, np.float32), []
    with np.errstate(all="ignore"):
        for x, y in zip(*map(np.float32, rows), strict=True):
            gain = p @ x / (lam + x @ p @ x)
            theta = theta + gain * (y - x @ theta)
            p = (p - np.outer(gain, x @ p)) / lam
            found.append(theta)
    return np.array(found, float)


@pytest.mark.parametrize(
    ("rows", "forgetting", "judged"),
    [
        (lambda: lagged(scenarios.adc_counts(30_000), constant=True), 0.999, np.s_[1000:, 1:]),
        (lambda: lagged(scenarios.scaled(5000, 1e-4)), 0.99, np.s_[50:]),
        (lambda: lagged(scenarios.scaled(5000, 1e4)), 0.99, np.s_[50:]),
        (lambda: lagged(scenarios.quiet_spell("zeros", 20_000, after=2000)), 0.99, np.s_[-500:]),
    ],
    ids=["counts", "small", "large", "quiet"],
)
def test_the_textbook_recursion_fails_where_ours_holds(rows, forgetting, judged):
    rows = rows()
    found = textbook(rows, forgetting)
    exact = loopid.rls(*rows, forgetting).theta[judged]
    worst = np.max(np.linalg.norm(found[judged] - exact, axis=-1) / np.linalg.norm(exact, axis=-1))
    print(f" {worst:.1e}; finite for {np.isfinite(found).all(axis=1).sum()} rows")
    assert not worst < 0.1
