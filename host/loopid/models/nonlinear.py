"""The polynomial model that `narmax` returns: y[t] is the sum of theta times term, plus e[t]."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from loopid.arguments import Array, finite_array, whole_number
from loopid.models.base import Model, format_equation
from loopid.models.recurrence import run_recurrence
from loopid.models.signals import Record
from loopid.models.terms import MAX_INPUTS, Term, format_term, parse_term, term_columns

_VALUES_AT_ONCE = 1 << 17


class NonlinearModel(Model):
    """y[t] = theta[0] terms[0] + theta[1] terms[1] + ... + e[t], for one output.

    A term is "1", a product of past samples such as "u[t-2]*y[t-1]^2" ("u1", "u2" with several
    inputs), or one past error such as "e[t-1]". `stderr` and `error_reduction` have a value for
    each term, and `noise_std` is the standard deviation of e; all are NaN unless it was fitted.
    `forgetting` is below 1 where the fit let old rows fade.

    >>> model = NonlinearModel(["y[t-1]", "u[t-1]^2"], [0.5, 2.0])
    >>> model.simulate([1, 3, 0], [0, 0, 0])
    array([ 0.,  2., 19.])
    """

    outputs = 1

    def __init__(self, terms: Sequence[str], theta: ArrayLike, inputs: int | None = None) -> None:
        parsed = [parse_term(text) for text in terms]
        self.theta = finite_array("theta", theta).copy()
        if not parsed or self.theta.shape != (len(parsed),):
            raise ValueError(f"theta must have one value for each of the {len(parsed)} terms")
        needed = max((s.channel + 1 for term in parsed for s in term if s.signal == "u"), default=0)
        self.inputs = (
            needed if inputs is None else whole_number("inputs", inputs, needed, MAX_INPUTS)
        )
        self.terms = [format_term(term, self.inputs) for term in parsed]

        self._process: dict[Term, float] = defaultdict(float)
        self._noise: dict[int, float] = defaultdict(float)
        for term, text, value in zip(parsed, self.terms, self.theta, strict=True):
            if all(sample.signal != "e" for sample in term):
                self._process[term] += value
            elif len(term) == 1:
                self._noise[term[0].lag] += value
            else:
                raise ValueError(f"the term {text!r} is not supported: e enters only linearly")
        self.max_lag = max((sample.lag for term in self._process for sample in term), default=0)
        unknown = np.full(len(parsed), np.nan)
        self.record_fit(unknown, unknown, np.nan)

    def record_fit(
        self,
        stderr: Array,
        error_reduction: Array,
        noise_std: float,
        converged: bool = True,
        iterations: int = 0,
        forgetting: float = 1.0,
    ) -> None:
        """Note how the fit went."""
        self.stderr = np.reshape(stderr, self.theta.shape)
        self.error_reduction = np.reshape(error_reduction, self.theta.shape)
        self.noise_std, self.converged, self.iterations = float(noise_std), converged, iterations
        self.forgetting = forgetting

    def equation(self, stderr: bool = False) -> str:
        terms = zip(self.theta, self.stderr, self.terms, strict=True)
        return format_equation("y[t]", terms, stderr, self.converged)

    def __repr__(self) -> str:
        kind = "NARMAX" if self._noise else "NARX"
        fading = f", forgetting={self.forgetting:.6g}" if self.forgetting < 1 else ""
        return f"{kind}({len(self.terms)} terms{fading})\n{self.equation()}"

    def _noise_order(self) -> int:
        return len(self._noise)

    def _errors(self, record: Record) -> Array:
        mismatch = record.y[self.max_lag :, 0] - self._sum(record, self._process)
        c = np.zeros((max(self._noise, default=0), 1, 1))
        for lag, value in self._noise.items():
            c[lag - 1] = value
        return run_recurrence(c[: len(mismatch)], mismatch[:, None])

    def _sum(self, record: Record, terms: dict[Term, float]) -> Array:
        total = np.zeros(len(record.y) - self.max_lag)
        for term, value in terms.items():
            total += value * term_columns(record, [term], self.max_lag)[0]
        return total

    def _free_run(self, record: Record) -> Array:
        # All that depends on u alone is worked out first, as a factor for each product of past y.
        groups: dict[tuple[int, ...], dict[Term, float]] = defaultdict(dict, {(): {}})
        for term, value in self._process.items():
            lags = tuple(-sample.lag for sample in term if sample.signal == "y")
            groups[lags][tuple(sample for sample in term if sample.signal == "u")] = value

        y = record.y[: self.max_lag, 0].tolist()
        products = list(groups)
        batch = _VALUES_AT_ONCE // len(groups) + 1
        for start in range(0, len(record.y) - self.max_lag, batch):
            part = record.rows(start, start + self.max_lag + batch)
            factors = [self._sum(part, terms).tolist() for terms in groups.values()]
            for row in zip(*factors, strict=True):
                total = 0.0
                for value, lags in zip(row, products):  # noqa: B905 (a keyword doubles the time)
                    for lag in lags:
                        value *= y[lag]
                    total += value
                y.append(total)
        return np.array(y[self.max_lag :])[:, None]
