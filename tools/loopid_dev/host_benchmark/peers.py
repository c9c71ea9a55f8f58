"""Each method beside its peers, on the same data, each peer in its fastest setting."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import padasip
from statsmodels.regression.recursive_ls import RecursiveLS
from statsmodels.regression.rolling import RollingOLS
from sysidentpy import parameter_estimation as estimators
from sysidentpy.basis_function import Polynomial
from sysidentpy.model_structure_selection import FROLS

import loopid
from loopid_dev.host_benchmark.records import linear_record, nonlinear_record, regression_rows
from loopid_dev.host_benchmark.timing import Call, best_seconds

_FORGETTING = 0.99
_WINDOW = 100
_SIZES = [(rows, n) for rows in (1000, 100_000) for n in (4, 12)]


class Race(NamedTuple):
    ours: Call
    peers: dict[str, Call]


def _rls(rows: int, n: int) -> Race:
    X, y = regression_rows(rows, n)
    peers: dict[str, Call] = {
        "padasip": lambda: padasip.filters.FilterRLS(n, mu=_FORGETTING, w="zeros").run(y, X),
        "statsmodels": lambda: RecursiveLS(y, X).filter(return_ssm=True),
        "SysIdentPy": lambda: estimators.RecursiveLeastSquares().optimize(X, y[:, None]),
    }
    return Race(lambda: loopid.rls(X, y, _FORGETTING), peers)


def _fixed_memory(rows: int, n: int) -> Race:
    X, y = regression_rows(rows, n)
    peers: dict[str, Call] = {
        "statsmodels": lambda: RollingOLS(y, X, _WINDOW).fit(params_only=True)
    }
    return Race(lambda: loopid.fixed_memory(X, y, _WINDOW), peers)


def _lms(rows: int, n: int) -> Race:
    X, y = regression_rows(rows, n)
    peers: dict[str, Call] = {
        "padasip": lambda: padasip.filters.FilterLMS(n, mu=0.01, w="zeros").run(y, X)
    }
    return Race(lambda: loopid.lms(X, y, 0.01, normalized=False), peers)


def _nlms(rows: int, n: int) -> Race:
    X, y = regression_rows(rows, n)
    peers: dict[str, Call] = {
        "padasip": lambda: padasip.filters.FilterNLMS(n, mu=0.5, w="zeros").run(y, X)
    }
    return Race(lambda: loopid.lms(X, y, 0.5), peers)


def _armax(rows: int, n: int) -> Race:
    u, y = linear_record(rows, c=(0.6, 0.3))

    def peer() -> object:
        return FROLS(
            ylag=n // 2,
            xlag=n // 2,
            elag=2,
            order_selection=False,
            n_terms=n + 1,
            estimator=estimators.LeastSquares(unbiased=True),
            basis_function=Polynomial(degree=1),
        ).fit(X=u[:, None], y=y[:, None])

    return Race(lambda: loopid.armax(u, y, n // 2, n // 2, 2), {"SysIdentPy": peer})


def _narmax(rows: int, n: int) -> Race:
    u, y = nonlinear_record(rows, c1=0.5)

    def peer() -> object:
        return FROLS(
            ylag=n // 2,
            xlag=n // 2,
            elag=2,
            info_criteria="bic",
            estimator=estimators.LeastSquares(unbiased=True),
            basis_function=Polynomial(degree=2),
        ).fit(X=u[:, None], y=y[:, None])

    return Race(lambda: loopid.narmax(u, y, n // 2, 2), {"SysIdentPy": peer})


def _total_least_squares(rows: int, n: int) -> Race:
    X, y = regression_rows(rows, n)
    peers: dict[str, Call] = {
        "SysIdentPy": lambda: estimators.TotalLeastSquares().optimize(X, y[:, None])
    }
    return Race(lambda: loopid.total_least_squares(X, y), peers)


RACES = {
    "rls": _rls,
    "fixed_memory": _fixed_memory,
    "lms": _lms,
    "nlms": _nlms,
    "armax": _armax,
    "narmax": _narmax,
    "total_least_squares": _total_least_squares,
}


def report(only: list[str]) -> Iterator[str]:
    """For each size, our time for a row, and how many times longer the fastest peer takes."""
    yield "| method | " + " | ".join(f"{rows:,} rows, n = {n}" for rows, n in _SIZES) + " |"
    yield "|---" * (len(_SIZES) + 1) + "|"
    for name in (name for name in RACES if not only or name in only):
        cells = []
        for rows, n in _SIZES:
            race = RACES[name](rows, n)
            with np.errstate(all="ignore"):
                ours, *theirs = best_seconds(race.ours, *race.peers.values())
            fastest, peer = min(zip(theirs, race.peers, strict=True))
            cells.append(f"{ours / rows * 1e6:.2g} us, {fastest / ours:.1f}x {peer}")
        yield f"| `{name}` | {' | '.join(cells)} |"
