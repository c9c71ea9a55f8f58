"""Every polynomial term that `narmax` may choose, and their values on one record."""

import math
from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from loopid.arguments import Array, whole_number
from loopid.estimators.triangle import binary_scale, reduce_blocks, row_blocks
from loopid.models.linear import input_delays, longest_lag
from loopid.models.signals import Record, Sample
from loopid.models.terms import MAX_DEGREE, format_term, term_columns

MAX_CANDIDATES = 5000
_LARGEST_TERM = 1e150  # its square must be finite


class Candidates:
    """`terms` has the simplest first. Rows run from `first`, the first that has all their lags."""

    def __init__(
        self, record: Record, lags: int | Sequence[int], degree: int, delay: int | Sequence[int]
    ) -> None:
        if record.y.shape[1] != 1:
            raise ValueError(f"y must be one column, not {record.y.shape[1]}: fit each one alone")
        pair = tuple(lags) if np.iterable(lags) else (lags, lags)
        if len(pair) != 2:
            raise ValueError(f"lags must be a number or a pair (na, nb), not {lags!r}")
        na, nb = (whole_number("lags", value) for value in pair)
        delays = input_delays(delay, record.u.shape[1]) if nb else ()
        degree = whole_number("degree", degree, minimum=1, maximum=MAX_DEGREE)
        count = math.comb(na + nb * len(delays) + degree, degree)
        if not 1 < count <= MAX_CANDIDATES:
            raise ValueError(
                f"lags and degree give {count} candidate terms; there must be 2 to {MAX_CANDIDATES}"
            )
        for name, values in record._asdict().items():
            size = np.abs(values).max(initial=0.0)
            if size and abs(math.log(size)) * degree > math.log(_LARGEST_TERM):
                raise ValueError(
                    f"{name} reaches {size:g}, which is out of range at degree {degree}"
                )

        samples = [Sample("y", 0, 1 + k) for k in range(na)]
        samples += [Sample("u", j, lag + k) for j, lag in enumerate(delays) for k in range(nb)]
        self.terms = [
            t for k in range(degree + 1) for t in combinations_with_replacement(samples, k)
        ]
        self.record, self.first = record, longest_lag(na, nb, delays)
        self.y = record.y[self.first :]

    def triangle(self, weights: Array | None, errors: Array | None = None, lags: int = 0) -> Array:
        """The R of [terms, past errors, y], holding only a block of their rows at a time."""
        extra = np.zeros((lags + 1, len(self.y)))
        extra[-1] = self.y[:, 0]
        if errors is not None:
            for lag in range(1, lags + 1):
                extra[lag - 1, lag:] = errors[:-lag]
        root = None if weights is None else np.sqrt(weights * binary_scale(weights))

        def block(rows: slice) -> Array:
            part = self.record.rows(rows.start, rows.stop + self.first)
            columns = np.concatenate([term_columns(part, self.terms, self.first), extra[:, rows]])
            return (columns if root is None else columns * root[rows]).T

        return reduce_blocks(map(block, row_blocks(len(self.y), len(self.terms) + len(extra))))

    def regressors(self, chosen: Sequence[int]) -> tuple[Array, list[str]]:
        """The chosen terms' columns, and their names."""
        terms = [self.terms[i] for i in chosen]
        names = [format_term(term, self.record.u.shape[1]) for term in terms]
        return term_columns(self.record, terms, self.first).T, names
