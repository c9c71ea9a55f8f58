"""Correct digits on NIST's reference sets, and the recursive estimators' distance from QR."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.linalg import solve_triangular

import loopid
from loopid.arguments import Array
from loopid.estimators.batch import Estimate
from loopid.estimators.triangle import qr_triangle
from loopid_dev.host_benchmark.records import adc_rows, regression_rows

_NIST_HEADER_LINES = 60


def fit_nist(path: Path) -> tuple[Estimate, Array, Array]:
    """Our fit to one set, numpy's coefficients, and the certified (coefficient, stderr) rows."""
    lines = path.read_text(encoding="ascii").splitlines()
    stated = [line.split() for line in lines[:_NIST_HEADER_LINES] if re.match(r"\s*B\d+\s", line)]
    certified = np.array([words[1:3] for words in stated], dtype=float)
    data: Array = np.loadtxt(lines[_NIST_HEADER_LINES:])
    y, X, has_intercept = data[:, 0], data[:, 1:], stated[0][0] == "B0"
    if has_intercept and X.shape[1] == 1:
        fit = loopid.polyfit(X, y, degree=len(certified) - 1)
        X = np.vander(X[:, 0], len(certified), increasing=True)
    else:
        X = np.column_stack([np.ones(len(y)), X]) if has_intercept else X
        fit = loopid.least_squares(X, y)
    return fit, np.linalg.lstsq(X, y)[0], certified


def correct_digits(values: Array, certified: Array) -> float:
    """In the worst coefficient, from 0 to the 15 that NIST certifies."""
    return float(-np.log10(np.clip(np.abs(values / certified - 1).max(), 1e-15, 1.0))) + 0.0


def distance_from_qr(
    theta: Array, X: Array, y: Array, times: range, forgetting: float = 1.0, window: int = 0
) -> float:
    """The worst |theta - reference| / |reference|, against a fresh QR solution at each time."""
    rows, n, worst = np.column_stack([X, y]), X.shape[1], []
    for t in times:
        start = max(t + 1 - window, 0) if window else 0
        root = forgetting ** (0.5 * np.arange(t - start, -1, -1))
        R = qr_triangle(rows[start : t + 1] * root[:, None])
        reference = solve_triangular(R[:n, :n], R[:n, n])
        worst.append(np.linalg.norm(theta[t] - reference) / np.linalg.norm(reference))
    return float(np.max(worst))


def motor_error(path: Path, forgetting: float | None = None) -> float:
    """The free-run relative error on the DC motor's second half, trained on the first."""
    first, second = np.split(np.loadtxt(path, delimiter=",", skiprows=1), 2)
    model = loopid.narmax(*first.T, lags=5, degree=2, forgetting=forgetting)
    u, y = second.T
    return 1 - loopid.fit_percent(y, model.simulate(u, y)) / 100


def report(nist: Path | None, motor: Path | None) -> Iterator[str]:
    yield "| case | worst relative distance from QR |"
    yield "|---|---|"
    X, y = adc_rows(20_000)
    times = range(100, len(y), 37)
    for forgetting in (1.0, 0.999):
        theta = loopid.rls(X, y, forgetting).theta
        distance = distance_from_qr(theta, X, y, times, forgetting)
        yield f"| `rls`, raw counts, forgetting {forgetting:g} | {distance:.1e} |"
    for window in (200, 1000):
        theta = loopid.fixed_memory(X, y, window).theta
        distance = distance_from_qr(theta, X, y, times, window=window)
        yield f"| `fixed_memory`, raw counts, window {window} | {distance:.1e} |"
    X, y = regression_rows(2000, 4)
    X[500, 1] = y[499] = 1e8
    theta = loopid.fixed_memory(X, y, 50).theta
    distance = distance_from_qr(theta, X, y, range(550, len(y)), window=50)
    yield f"| `fixed_memory`, window 50, after an outlier of 1e8 | {distance:.1e} |"

    if nist is not None:
        yield "\n| NIST set | loopid, correct digits | `numpy.linalg.lstsq` |"
        yield "|---|---|---|"
        for path in sorted(nist.glob("*.dat")):
            fit, plain, certified = fit_nist(path)
            ours, theirs = (correct_digits(v, certified[:, 0]) for v in (fit.theta, plain))
            yield f"| {path.stem} | {ours:.1f} | {theirs:.1f} |"

    if motor is not None:
        yield "\n| DC motor | free-run relative error |"
        yield "|---|---|"
        yield f"| `narmax(lags=5, degree=2)` | {motor_error(motor):.4f} |"
        yield f"| the same with `forgetting=1` | {motor_error(motor, 1.0):.4f} |"
