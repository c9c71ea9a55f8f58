"""RLS, FixedMemoryLS and NLMS as a user meets them."""

import inspect
from array import array

import numpy as np
import pytest

from loopid_dev.golden.scenarios import regression
from loopid_tools.single_precision import single_precision
from uloopid import NLMS, RLS, FixedMemoryLS, PolyFit

MAKERS = {
    "rls": lambda: RLS(3, 0.99),
    "window": lambda: FixedMemoryLS(3, 11),
    "nlms": lambda: NLMS(3),
}
each_estimator = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


def fed(est, rows):
    for x, y in zip(*rows, strict=True):
        assert est.update(x, y) is True
    return est


@pytest.mark.parametrize("window", [3, 4, 5, 12, 13])
def test_the_window_is_exact_on_every_row(window):
    random = np.random.default_rng(window)
    x, y, w = random.normal(size=(60, 3)), random.normal(size=60), random.uniform(0.1, 9, 60)
    est = FixedMemoryLS(3, window)
    for t in range(60):
        est.update(x[t], y[t], w[t])
        if t >= 2:
            rows = slice(max(0, t + 1 - window), t + 1)
            root = np.sqrt(w[rows])
            exact = np.linalg.lstsq(x[rows] * root[:, None], y[rows] * root)[0]
            assert est.theta == pytest.approx(exact, rel=1e-7)


def test_p0_gives_the_textbook_recursion():
    est, p, theta = RLS(3, 0.95, p0=0.5), 0.5 * np.eye(3), np.zeros(3)
    for x, y in zip(*regression(30, 3), strict=True):
        gain, error = p @ x / (0.95 + x @ p @ x), y - x @ theta
        theta, p = theta + gain * error, (p - np.outer(gain, x @ p)) / 0.95
        est.update(x, y)
        assert est.theta == pytest.approx(theta, abs=1e-10)
        assert est.error == pytest.approx(error, abs=1e-10)


def test_memory_is_another_way_to_give_forgetting():
    rows = regression(50, 3)
    assert fed(RLS(3, memory=20), rows).theta == fed(RLS(3, 0.95), rows).theta


@pytest.mark.parametrize(
    ("make", "used"), [(lambda: RLS(3, outputs=2), 80), (lambda: FixedMemoryLS(3, 30, 2), 30)]
)
def test_standard_errors_of_several_outputs(make, used):
    x, y = regression(80, 3, outputs=2)
    est = fed(make(), (x, y))
    theta, squares = np.linalg.lstsq(x[-used:], y[-used:])[:2]
    spread = np.diag(np.linalg.inv(x[-used:].T @ x[-used:]))
    assert np.allclose(est.theta, theta.T)
    assert np.allclose(est.stderr, np.sqrt(np.outer(squares / (used - 3), spread)))
    assert est.predict([1, 2, 3]) == pytest.approx([1, 2, 3] @ theta)


def test_standard_errors_with_forgetting_match_the_scatter():
    random, est, seen = np.random.default_rng(0), RLS(2, 0.9), []
    for x, e in random.normal(size=(6000, 2)):
        est.update([1, x], e)
        seen.append([est.theta[1], est.stderr[1]])
    theta, stderr = np.transpose(seen[100:])
    assert np.sqrt(np.mean(stderr**2)) == pytest.approx(theta.std(), rel=0.1)


def test_what_the_rows_leave_open_has_an_infinite_standard_error():
    est = RLS(2)
    assert est.stderr == [np.inf, np.inf]
    for y in range(20):
        est.update([1, 0.7], y % 2)
    assert est.stderr == [np.inf, np.inf]


@each_estimator
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e20, 1e300])
def test_a_bad_row_leaves_no_trace(make, bad):
    rows = regression(40, 3)
    with single_precision():
        clean, est = fed(make(), rows), make()
        for x, y in zip(*rows, strict=True):
            assert est.update([x[0], bad, x[2]], y) is False
            assert est.update(x, bad) is False
            assert est.update(x, y, abs(bad) * 1e20) is False
            est.update(x, y)
    assert (est.theta, est.count, est.rejected) == (clean.theta, 40, 120)


@each_estimator
def test_signals_of_any_size_leave_the_estimate_finite_and_alive(make):
    random = np.random.default_rng(1)
    with single_precision():
        est = make()
        for row in random.normal(size=(2000, 4)) * 10.0 ** random.integers(-30, 16, (2000, 4)):
            est.update(row[:3], row[3])
            assert np.isfinite(est.theta).all()
        for x in random.normal(size=(15000 if isinstance(est, RLS) else 2000, 3)):
            est.update(x, x @ [1, 2, 3])
    assert est.theta == pytest.approx([1, 2, 3], abs=1e-3)


@each_estimator
@pytest.mark.parametrize("form", [list, tuple, lambda x: array("f", x), np.uint8])
def test_any_sequence_of_numbers_is_a_row(make, form):
    x, y = regression(20, 3)
    x = (x + 200).astype(int).tolist()
    assert fed(make(), (map(form, x), y)).theta == fed(make(), (np.array(x, float), y)).theta


@each_estimator
def test_reset_starts_afresh_and_theta_is_a_copy(make):
    est = fed(make(), regression(25, 3, seed=1))
    est.reset()
    assert (est.theta, est.count) == ([0, 0, 0], 0)
    fed(est, regression(25, 3)).theta[0] = 99
    buffer = array("d", [0] * 3)
    est.read_into(buffer)
    assert list(buffer) == fed(make(), regression(25, 3)).theta


def test_counters_carry_past_a_billion():
    est = RLS(1)
    est._fit.accepted.units = est._fit.rejected.units = 999_999_999
    est._fit.accepted.billions = 2
    est.update([1], 1)
    est.update([1], np.nan)
    assert (est.count, est.rejected) == (3_000_000_000, 1_000_000_000)


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: RLS(0), "n"),
        (lambda: RLS(2.5), "n"),
        (lambda: RLS("2"), "n"),
        (lambda: RLS(10**9), "n"),
        (lambda: RLS(2, 0), "forgetting"),
        (lambda: RLS(2, 1.01), "forgetting"),
        (lambda: RLS(2, np.nan), "forgetting"),
        (lambda: RLS(2, memory=1), "memory"),
        (lambda: RLS(2, p0=0), "p0"),
        (lambda: FixedMemoryLS(4, 3), "window"),
        (lambda: FixedMemoryLS(4, 2**31), "window"),
        (lambda: NLMS(4, 2), "step"),
        (lambda: RLS(2).update([1], 1), "x"),
        (lambda: RLS(2).update([1, 2, 3], 1), "x"),
        (lambda: RLS(2).predict([1]), "x"),
        (lambda: RLS(1, outputs=2).update([1], [1]), "y"),
        (lambda: RLS(1).update([1], 1, -1), "weight"),
        (lambda: RLS(2).read_into([0]), "buffer"),
    ],
)
def test_a_mistake_names_its_argument(call, name):
    with pytest.raises(ValueError, match=f"^{name} "):
        call()


@pytest.mark.parametrize("est", [RLS(2), FixedMemoryLS(2, 4), NLMS(2), PolyFit(2)])
def test_a_setting_cannot_be_assigned_in_vain(est):
    for name in inspect.signature(type(est)).parameters:
        with pytest.raises(AttributeError, match="constructor"):
            setattr(est, name, 1)
