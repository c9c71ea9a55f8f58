"""What every function accepts, and how it refuses the rest."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import loopid
from loopid_dev.host_benchmark.records import linear_record

U, Y = (np.round(2000 * signal + 9000).astype(np.int16) for signal in linear_record(200, (0.5,)))
Y //= 4

# Each with the name of its first argument, and returning its numbers.
CALLS = {
    "least_squares": ("X", lambda x, y, **k: loopid.least_squares(x, y, **k).theta),
    "total_least_squares": ("X", lambda x, y, **k: loopid.total_least_squares(x, y, **k).theta),
    "polyfit": ("x", lambda x, y, **k: loopid.polyfit(x, y, 1, **k).theta),
    "rls": ("X", lambda x, y, **k: loopid.rls(x, y, **k).theta),
    "fixed_memory": ("X", lambda x, y, **k: loopid.fixed_memory(x, y, 9, **k).theta),
    "lms": ("X", lambda x, y: loopid.lms(x, y, 0.5).theta),
    "arx": ("u", lambda u, y, **k: loopid.arx(u, y, 2, 2, **k).a),
    "armax": ("u", lambda u, y, **k: loopid.armax(u, y, 2, 2, 1, **k).c),
    "narmax": ("u", lambda u, y, **k: loopid.narmax(u, y, 2, 2, **k).theta),
    "predict": ("u", loopid.LinearModel([-0.5], [1.0], [0.3]).predict),
    "simulate": ("u", loopid.NonlinearModel(["u[t-1]^2", "y[t-1]"], [1, 0.5]).simulate),
}
WEIGHTED = sorted(set(CALLS) - {"lms", "predict", "simulate"})


@pytest.mark.parametrize("name", CALLS)
def test_every_container_gives_the_same_result_and_is_left_alone(name):
    _, call = CALLS[name]
    u, y = U.astype(float), Y.astype(float)
    u.flags.writeable = y.flags.writeable = False
    expected = call(u, y)
    frame = pd.DataFrame({"u": U, "y": Y}, index=np.arange(200)[::-1])
    nullable = frame.convert_dtypes()
    for given in (
        (U, Y),
        (U.tolist(), tuple(Y.tolist())),
        (frame["u"], frame["y"]),
        (nullable[["u"]], nullable["y"]),
        (U.astype(np.float32)[:, None], Y.astype(object)),
    ):
        assert_array_equal(call(*given), expected)


@pytest.mark.parametrize("name", CALLS)
def test_bad_rows_are_named(name):
    first, call = CALLS[name]
    with pytest.raises(ValueError, match=f"^{first} has NaN in row 7"):
        call(np.where(np.arange(200) == 7, np.nan, U), Y)
    with pytest.raises(ValueError, match=r"^y has an infinity in row 199"):
        call(U, [*Y[:-1], np.inf])
    with pytest.raises(ValueError, match=r"^y has NaN in row 3"):
        call(U, np.ma.masked_array(Y, np.arange(200) == 3))
    with pytest.raises(ValueError, match=r"^y must be real numbers, but row 2 is not"):
        call(U, pd.Series([1, 2, "ERR", *Y[3:]]))
    with pytest.raises(ValueError, match=r"^y .*row 1"):
        call(U, pd.Series([1, None, *Y[2:]], dtype="Int64"))
    with pytest.raises(ValueError, match="complex"):
        call(U, Y + 1j)
    with pytest.raises(ValueError, match=f"^{first} has 200 rows but y has 150: row 150"):
        call(U, Y[:150])
    with pytest.raises(ValueError, match="rows"):
        call([], [])


@pytest.mark.parametrize("name", WEIGHTED)
def test_bad_weights_are_named(name):
    _, call = CALLS[name]
    with pytest.raises(ValueError, match=r"^weights must not be negative, but row 199 is -1"):
        call(U, Y, weights=[1] * 199 + [-1])
    with pytest.raises(ValueError, match=r"^weights has 3 rows but y has 200"):
        call(U, Y, weights=[1, 1, 1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: loopid.least_squares(np.eye(3)[:2], [1, 2]), "too few rows: X has 2 rows for 3"),
        (lambda: loopid.least_squares(U, Y, 0 * U), "0 rows with weights above 0"),
        (lambda: loopid.least_squares([[1, 2], [3]], [1, 2]), "X .* row 1 differs"),
        (lambda: loopid.least_squares(None, [1, 2]), "X is NaN|X must"),
        (lambda: loopid.polyfit(U, Y, 2.5), "degree must be a whole number"),
        (lambda: loopid.polyfit(U, Y, 1, ridge=-1), "ridge"),
        (lambda: loopid.rls(np.eye(3)[:2], [1, 2]), "too few rows: X has 2 rows for 3"),
        (lambda: loopid.rls(U, Y, forgetting=1.01), "forgetting"),
        (lambda: loopid.rls(U, Y, forgetting=0.01), "share of the past that is kept"),
        (lambda: loopid.rls(U, Y, p0=0), "p0"),
        (lambda: loopid.fixed_memory(np.eye(3), [1, 2, 3], 2), "window .* at least 3"),
        (lambda: loopid.lms(U, Y, step=np.nan), "step"),
        (lambda: loopid.total_least_squares(U, Y, noise=[1]), "noise needs 2 values"),
        (lambda: loopid.total_least_squares(U, Y, noise=[1, 0]), "noise must be above 0 for y"),
        (lambda: loopid.total_least_squares(U, Y, exact=[1]), "exact names column 1"),
        (lambda: loopid.arx(U[:7], Y[:7], 2, 2), "too few rows: y has 7, of which 5"),
        (lambda: loopid.arx(U, Y, 2, 2, delay=500), "too few rows"),
        (lambda: loopid.arx(U, Y, 10**12, 2), "parameters"),
        (lambda: loopid.arx(U, Y, -1, 2), "na must"),
        (lambda: loopid.arx(U, Y, 2), "nb must"),
        (lambda: loopid.arx(U, Y, 2, 2, delay=[1, 2]), "delay has 2 values"),
        (lambda: loopid.arx(U, Y, 2, 2, method="svd"), "method"),
        (lambda: loopid.narmax(U, Y, 30, 5), "candidate terms"),
        (lambda: loopid.narmax(U * 1e100, Y, 2, 2), "u reaches"),
        (lambda: loopid.narmax(U * 0 + 3, Y, 2, 2), "u is constant"),
        (lambda: loopid.narmax(U, Y * 0 + 3, 2, 2), "y is constant"),
        (lambda: loopid.narmax(U, np.c_[Y, Y], 2, 2), "y must be one column"),
        (lambda: loopid.LinearModel([0.5], [1]).predict(np.c_[U, U], Y), "u has 2 columns"),
    ],
)
def test_impossible_settings_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_fitting_loads_nothing_heavy():
    program = """
import sys, loopid
assert "numpy" not in sys.modules
u, y = [t * t % 7 for t in range(60)], [t * t % 11 for t in range(60)]
for model in loopid.arx(u, y, 1, 1), loopid.armax(u, y, 1, 1, 1), loopid.narmax(u, y, 1, 2):
    model.simulate(u, y)
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    heavy = {"matplotlib", "serial", "llvmlite", "pandas", "control", "scipy.signal", "uloopid"}
    assert "loopid.models.narmax" in loaded
    assert not heavy & set(loaded)
