"""NARMAX: a polynomial in past inputs and outputs, with its terms chosen from the data."""

import math
from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import ArrayLike

from loopid.arguments import Array, whole_number
from loopid.estimators.batch import solve
from loopid.estimators.triangle import binary_scale, reduce_blocks, row_blocks
from loopid.models.extended import MAX_ITERATIONS, solve_extended
from loopid.models.linear import input_delays, longest_lag
from loopid.models.nonlinear import NonlinearModel
from loopid.models.selection import error_reduction, select_columns
from loopid.models.signals import (
    Record,
    Sample,
    fitted_weights,
    noise_std,
    read_record,
    require_varying_inputs,
)
from loopid.models.terms import MAX_DEGREE, Term, format_term, term_columns

MAX_CANDIDATES = 5000
_ROWS_PER_TERM = 4  # with fewer, the BIC rewards fitting the noise


def narmax(
    u: ArrayLike | None,
    y: ArrayLike,
    lags: int | tuple[int, int],
    degree: int,
    delay: int | Sequence[int] = 1,
    noise_lags: int = 2,
    weights: ArrayLike | None = None,
    n_terms: int | None = None,
    max_terms: int = 50,
) -> NonlinearModel:
    """Fit a polynomial model of one output, choosing its terms by their error reduction ratio.

    The candidates are all products, up to `degree`, of `lags` past outputs and `lags` samples of
    each input from its `delay` on; `lags` may be a pair (na, nb). The BIC sets the number of
    terms, up to `max_terms`, unless `n_terms` does. Where the errors are coloured, up to
    `noise_lags` past errors are added and fitted by extended least squares. `weights` is as for
    `armax`.
    """
    record = read_record(u, y)
    candidates, first = _candidates(record, lags, degree, delay)
    noise_lags = whole_number("noise_lags", noise_lags)
    if n_terms is not None:
        n_terms = whole_number("n_terms", n_terms, minimum=1)
    w = fitted_weights(record, weights, first, _ROWS_PER_TERM * ((n_terms or 2) + noise_lags))
    require_varying_inputs(record)
    search = _Search(record, candidates, first, w, whole_number("max_terms", max_terms, 1), n_terms)

    R = search.triangle()
    terms = search.select(R)
    X, names = search.regressors(terms)
    nc = 0
    if noise_lags:
        # Some of those terms may only imitate coloured noise: let their errors compete with them.
        errors = solve(X, search.y, w, names).residuals[:, 0]
        R_noise = search.triangle(errors if w is None else errors * (w > 0), noise_lags)
        with_noise = search.select(R_noise)
        nc = max((i - len(candidates) + 1 for i in with_noise if i >= len(candidates)), default=0)
        if nc:
            R, terms = R_noise, [i for i in with_noise if i < len(candidates)] or [0]
            X, names = search.regressors(terms)

    fit, converged, iterations = solve_extended(X, search.y, w, nc, names, MAX_ITERATIONS)
    names += [Sample("e", 0, lag).name(1) for lag in range(1, nc + 1)]
    model = NonlinearModel(names, fit.theta[:, 0], inputs=record.u.shape[1])
    shares = error_reduction(R, [*terms, *range(len(candidates), len(candidates) + nc)])
    noise = noise_std(fit.residuals, w, len(names))[0]
    model.record_fit(fit.stderr, shares, noise, converged, iterations)
    return model


def _candidates(
    record: Record, lags: int | tuple[int, int], degree: int, delay: int | Sequence[int]
) -> tuple[list[Term], int]:
    """Every term, the simplest first, and the first row that has all their lags."""
    if record.y.shape[1] != 1:
        raise ValueError(f"y must be one column, not {record.y.shape[1]}: fit each output alone")
    pair = tuple(lags) if np.iterable(lags) else (lags, lags)
    if len(pair) != 2:
        raise ValueError(f"lags must be a number or a pair (na, nb), not {lags!r}")
    na, nb = (whole_number("lags", value) for value in pair)
    delays = input_delays(delay, record.u.shape[1]) if nb else ()
    if whole_number("degree", degree, minimum=1) > MAX_DEGREE:
        raise ValueError(f"degree must be at most {MAX_DEGREE}, not {degree}")
    count = math.comb(na + nb * len(delays) + degree, degree)
    if not 1 < count <= MAX_CANDIDATES:
        raise ValueError(
            f"lags and degree give {count} candidate terms; there must be 2 to {MAX_CANDIDATES}"
        )
    samples = [Sample("y", 0, 1 + k) for k in range(na)]
    samples += [Sample("u", j, lag + k) for j, lag in enumerate(delays) for k in range(nb)]
    terms = [
        t for power in range(degree + 1) for t in combinations_with_replacement(samples, power)
    ]
    return terms, longest_lag(na, nb, delays)


class _Search:
    """The candidates on one record. Their values are only ever held a block of rows at a time."""

    def __init__(
        self,
        record: Record,
        candidates: list[Term],
        first: int,
        weights: Array | None,
        max_terms: int,
        n_terms: int | None,
    ) -> None:
        self.record, self.candidates, self.first, self.weights = record, candidates, first, weights
        self.y, self.n_terms = record.y[first:], n_terms
        self.rows = len(self.y) if weights is None else int(np.count_nonzero(weights))
        self.limit = min(max_terms, self.rows // _ROWS_PER_TERM)

    def triangle(self, errors: Array | None = None, noise_lags: int = 0) -> Array:
        """The R of [candidates, past errors, y]. Scaling the signals changes no choice."""
        scaled = Record(*(np.asfortranarray(part * binary_scale(part)) for part in self.record))
        extra = np.zeros((noise_lags + 1, len(self.y)))
        extra[-1] = scaled.y[self.first :, 0]
        if errors is not None:
            for lag in range(1, noise_lags + 1):
                extra[lag - 1, lag:] = errors[:-lag] * binary_scale(self.record.y)

        def block(rows: slice) -> Array:
            part = scaled.rows(rows.start, rows.stop + self.first)
            columns = np.concatenate(
                [term_columns(part, self.candidates, self.first), extra[:, rows]]
            )
            return (columns if self.weights is None else columns * np.sqrt(self.weights[rows])).T

        return reduce_blocks(map(block, row_blocks(len(self.y), len(self.candidates) + len(extra))))

    def select(self, R: Array) -> list[int]:
        return select_columns(R, self.rows, self.limit, self.n_terms)

    def regressors(self, chosen: list[int]) -> tuple[Array, list[str]]:
        terms = [self.candidates[i] for i in chosen]
        names = [format_term(term, self.record.u.shape[1]) for term in terms]
        return term_columns(self.record, terms, self.first).T, names
