"""NARMAX: a polynomial in past inputs and outputs, with its terms chosen from the data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from loopid.arguments import Array, positive_number, whole_number
from loopid.models.candidates import Candidates
from loopid.models.drift import choose_forgetting
from loopid.models.extended import MAX_ITERATIONS, solve_extended
from loopid.models.nonlinear import NonlinearModel
from loopid.models.selection import Selection, error_reduction, select_columns
from loopid.models.signals import (
    Record,
    Sample,
    fitted_weights,
    noise_std,
    read_record,
    require_varying,
)

MAX_NOISE_LAGS = 50
_ROWS_PER_TERM = 4  # with fewer, the BIC rewards fitting the noise
_MAX_CHOICES = 4
_SHORTLIST = 150  # of many candidates, only the simplest and those once chosen get a second look
_TRIAL_ROWS = 2000  # of the record's end, for comparing free runs
_DIVERGED = 10.0  # a free run's error, over the spread of y
_FREE_RUN_SLACK = 1.1  # noise terms may cost this much free-run error, as chance can
_ONE_STEP_SLACK = 1.5  # a smaller model that stays bounded may cost this much one-step error


def narmax(
    u: ArrayLike | None,
    y: ArrayLike,
    lags: int | Sequence[int],
    degree: int,
    delay: int | Sequence[int] = 1,
    noise_lags: int = 2,
    weights: ArrayLike | None = None,
    n_terms: int | None = None,
    max_terms: int = 50,
    forgetting: float | None = None,
) -> NonlinearModel:
    """Fit a polynomial model of one output, choosing its terms by their error reduction ratio.

    The candidates are all products, up to `degree`, of `lags` past outputs and `lags` samples of
    each input from its `delay` on; `lags` may be a pair (na, nb). The BIC sets their number, up to
    `max_terms`, unless `n_terms` does. Where the errors are coloured, up to `noise_lags` past
    errors are added, by extended least squares. `weights` is as for `armax`.

    By default all rows count alike, unless the plant clearly drifted: then old rows fade, and the
    model describes the end of the record. `model.forgetting` tells which; `forgetting` fixes it.
    """
    candidates = Candidates(read_record(u, y), lags, degree, delay)
    noise_lags = whole_number("noise_lags", noise_lags, maximum=MAX_NOISE_LAGS)
    max_terms = whole_number("max_terms", max_terms, minimum=1)
    if n_terms is not None:
        n_terms = whole_number("n_terms", n_terms, minimum=1, maximum=len(candidates.terms))
    if forgetting is not None:
        forgetting = positive_number("forgetting", forgetting, maximum=1.0)
    w = fitted_weights(candidates.record, weights, candidates.first, (n_terms or 2) + noise_lags)
    require_varying(candidates.record)

    search = _Search(candidates, w, max_terms, n_terms)
    structure = search.structure(noise_lags)
    if forgetting is None:
        forgetting = choose_forgetting(candidates.regressors(structure.terms)[0], candidates.y, w)
    return search.fit(structure, forgetting)


class _Structure(NamedTuple):
    terms: tuple[int, ...]
    nc: int = 0


class _Search:
    """The choice of terms on one record."""

    def __init__(
        self, candidates: Candidates, weights: Array | None, max_terms: int, n_terms: int | None
    ) -> None:
        self.candidates, self.weights, self.n_terms = candidates, weights, n_terms
        self.rows = len(candidates.y) if weights is None else int(np.count_nonzero(weights))
        self.limit = min(max_terms, max(self.rows // _ROWS_PER_TERM, 2))
        self.R = candidates.triangle(weights)
        self.trial = _last_unbroken_rows(candidates, weights)
        self._fitted: dict[tuple[_Structure, float], NonlinearModel] = {}

    def structure(self, noise_lags: int) -> _Structure:
        """The one of least BIC, unless its free run over the record speaks against it."""
        selection = self._select(0)
        if len(self.candidates.terms) > 2 * _SHORTLIST:
            shortlist = sorted({*range(_SHORTLIST), *selection.path})
            self.candidates.terms = [self.candidates.terms[i] for i in shortlist]
            self.R = self.R[:, [*shortlist, -1]]
            selection = self._select(0)
        plain = _Structure(tuple(selection.columns))
        coloured = self._with_noise_terms(plain, selection.bic, noise_lags)
        if not self.trial.u.size:
            return coloured
        error = self._free_run_error(plain)
        allowed = min(_FREE_RUN_SLACK * error, _DIVERGED)
        if coloured.nc and self._free_run_error(coloured) <= allowed:
            return coloured
        if error <= _DIVERGED:
            return plain
        smaller = [] if self.n_terms else self._nearly_as_good(plain, selection.path)
        best = min(smaller, key=self._free_run_error, default=plain)
        return best if self._free_run_error(best) < 1 else coloured  # the plant may be unstable

    def _select(self, nc: int) -> Selection:
        count = len(self.candidates.terms)
        noise = range(count, count + nc)
        return select_columns(self.R, count, noise, self.rows, self.limit, self.n_terms)

    def _with_noise_terms(self, plain: _Structure, bic: float, noise_lags: int) -> _Structure:
        """Some terms may only imitate coloured noise: choose again beside the past errors.

        Better terms give truer errors, so this repeats until the choice stands.
        """
        noise_lags = min(noise_lags, self.rows - (self.n_terms or self.limit) - 1)
        best = plain
        for _ in range(_MAX_CHOICES if noise_lags else 0):
            X, names = self.candidates.regressors(best.terms)
            fit = solve_extended(X, self.candidates.y, self.weights, best.nc, names, MAX_ITERATIONS)
            errors = fit.estimate.residuals[:, 0]
            if self.weights is not None:
                errors = errors * (self.weights > 0)
            self.R = self.candidates.triangle(self.weights, errors, noise_lags)
            choices = {nc: self._select(nc) for nc in range(1, noise_lags + 1)}
            nc = min(choices, key=lambda nc: choices[nc].bic)
            if choices[nc].bic >= bic:
                break
            previous, best = best, _Structure(tuple(choices[nc].columns), nc)
            if (set(best.terms), nc) == (set(previous.terms), previous.nc):
                break
        return best

    def _nearly_as_good(self, plain: _Structure, path: list[int]) -> list[_Structure]:
        """The starts of the forward search whose one-step error is close to that of `plain`."""
        allowed = _ONE_STEP_SLACK * self.fit(plain).noise_std
        close = []
        for count in range(len(path), 0, -1):
            structure = _Structure(tuple(path[:count]))
            if self.fit(structure).noise_std > allowed:
                break
            close.append(structure)
        return close

    def _free_run_error(self, structure: _Structure) -> float:
        """Relative to the spread of y."""
        fit = self.fit(structure).fit_percent(self.trial.u, self.trial.y)
        return float(np.nan_to_num(1 - fit / 100, nan=0.0))

    def fit(self, structure: _Structure, forgetting: float = 1.0) -> NonlinearModel:
        if (structure, forgetting) not in self._fitted:
            self._fitted[structure, forgetting] = self._fit(structure, forgetting)
        return self._fitted[structure, forgetting]

    def _fit(self, structure: _Structure, forgetting: float) -> NonlinearModel:
        (terms, nc), y, w, inflation = structure, self.candidates.y, self.weights, 1.0
        if forgetting < 1:
            fading = forgetting ** np.arange(len(y) - 1.0, -1.0, -1.0)
            w = fading if w is None else w * fading
            # Old rows are less relevant, not noisier, so they do not count as full rows.
            counted = fading[w > 0]
            inflation = np.sqrt(len(counted) * (counted @ counted)) / counted.sum()
        X, names = self.candidates.regressors(terms)
        fit, converged, iterations = solve_extended(X, y, w, nc, names, MAX_ITERATIONS)

        names += [Sample("e", 0, lag).name(1) for lag in range(1, nc + 1)]
        model = NonlinearModel(names, fit.theta[:, 0], inputs=self.trial.u.shape[1])
        count = len(self.candidates.terms)
        shares = error_reduction(self.R, [*terms, *range(count, count + nc)])
        noise = noise_std(fit.residuals, w, len(names))[0]
        model.record_fit(fit.stderr * inflation, shares, noise, converged, iterations, forgetting)
        return model


def _last_unbroken_rows(candidates: Candidates, weights: Array | None) -> Record:
    """The end of the longest run of fitted rows, with the rows that start it."""
    start, stop = 0, len(candidates.y)
    if weights is not None:
        gaps = np.concatenate([[-1], np.flatnonzero(weights == 0), [stop]])
        longest = np.argmax(np.diff(gaps))
        start, stop = gaps[longest] + 1, gaps[longest + 1]
    return candidates.record.rows(max(start, stop - _TRIAL_ROWS), stop + candidates.first)
