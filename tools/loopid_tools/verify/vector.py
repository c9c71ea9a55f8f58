"""Builds one vector: rows to feed, and what the host says that a board must answer."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from loopid.arguments import Array
from loopid_golden.runner import DO, END, FLAGS, RESUME, flat
from loopid_tools.verify import blocks, limits, reference

UPDATE = 1 << FLAGS.index("update")


class Vector:
    """`rows` holds an array for each argument of `update`; the rest make the class `name`.

    Vector(scenarios.regression(50, 3), "RLS", 3).check("m.theta", 2e-6, every=10).encode()
    """

    def __init__(self, rows: Sequence[Array], name: str, *args: Any, **settings: Any) -> None:
        self.rows = rows = tuple(map(_as_any_board_holds, rows))
        self._reference = lambda rows: getattr(reference, name)(rows, *args, **settings)
        self.host = self._reference(rows)
        arguments = [*map(repr, args), *(f"{key}={value!r}" for key, value in settings.items())]
        self._opening = [blocks.start_block(name, ",".join(arguments).replace(" ", ""))]
        self.checks: dict[str, int] = {}  # how many rows each expression is compared on
        self._table = np.column_stack(rows)
        self._lengths = [0 if argument.ndim == 1 else argument.shape[1] for argument in rows]
        self._after: dict[int, list[bytes]] = defaultdict(list)
        self._checked = np.full(len(self._table), UPDATE)
        self._flags = UPDATE * self.host.accepted
        self._settled = np.ones(len(self._table), bool)
        self._holding = np.zeros(len(self._table), bool)
        if isinstance(self.host, reference.Model):
            self._expect_model_flags()

    def check(
        self,
        expression: str,
        limit: float,
        at: Iterable[int] = (),
        every: int = 0,
        start: int = 0,
        scale: float | None = None,
        anywhere: bool = False,
    ) -> Self:
        """Compare an expression in `m` after the rows `at`, or after every so many, the last too.

        The error is relative to `scale`, by default the size of the host's answer. Rows where a
        flag may differ are left out. So are those that do not determine the parameters, unless
        the expression is good `anywhere`.
        """
        self.checks.setdefault(expression, 0)
        for row in range(len(self._table) - 1, start - 1, -every) if every else at:
            self.host.row = row
            if limit and not (self._settled[row] and (anywhere or self.host.determined)):
                continue
            expected = np.array(flat(eval(expression, {"m": self.host})))
            allowed = max(limit, limits.DRIFT) if limit and self._holding[row] else limit
            size = scale or float(np.linalg.norm(expected)) or 1.0
            both = (allowed, allowed * self.host.in_double)
            self._after[row].append(blocks.check_block(expression, expected, size, both))
            self.checks[expression] += 1
        return self

    def insensitive(self, expression: str, limit: float, rows: Iterable[int]) -> list[int]:
        """Those rows where errors of float32's size in the data move the host's own answer by less
        than `limit`. Elsewhere no float32 program could be held to it.
        """
        random = np.random.default_rng(0)
        hosts = self.host, self._reference(tuple(_shaken(each, random) for each in self.rows))

        def moves_little(row: int) -> bool:
            hosts[0].row = hosts[1].row = row
            one, other = (np.array(flat(eval(expression, {"m": host}))) for host in hosts)
            return bool(np.linalg.norm(one - other) < limit * np.linalg.norm(one))

        return list(filter(moves_little, rows))

    def counters(self) -> Self:
        """Compare the counts of accepted and refused rows at the end."""
        return self.check("m.count,m.rejected", limits.EXACT, at=[len(self._table) - 1])

    def resume(self, row: int) -> Self:
        """After `row`, run a twin restored from the saved state, which must match bit for bit."""
        self._after[row].append(blocks.block(RESUME))
        return self

    def first(self, expression: str) -> Self:
        """Evaluate an expression in `m` before the first row."""
        self._opening.append(blocks.block(DO, blocks.text(expression)))
        return self

    def false_start(self, rows: int) -> Self:
        """Feed the first `rows`, and reset, before it all begins."""
        self._opening += self._rows(0, rows)
        return self.first("m.reset()")

    def encode(self) -> bytes:
        parts = list(self._opening)
        stops = sorted({0, len(self._table), *(row + 1 for row in self._after)})
        for start, stop in itertools.pairwise(stops):
            parts += [*self._rows(start, stop), *self._after.get(stop - 1, ())]
        return b"".join([*parts, blocks.block(END)])

    def _expect_model_flags(self) -> None:
        slack = limits.FLAG_SLACK * self.host.decimate
        self._holding = self.host.run.holding
        for name in FLAGS[1:]:
            flag, bit = getattr(self.host.run, name), 1 << FLAGS.index(name)
            settled = _far_from_a_change(flag, slack)
            self._checked |= bit * settled
            self._flags |= bit * (flag & settled)
            self._settled &= settled

    def _rows(self, start: int, stop: int) -> Iterator[bytes]:
        flags = zip(
            self._checked[start:stop].tolist(), self._flags[start:stop].tolist(), strict=True
        )
        for (checked, values), run in itertools.groupby(flags):
            stop = start + len(list(run))
            yield from blocks.row_blocks(self._table[start:stop], self._lengths, checked, values)
            start = stop


def _as_any_board_holds(values: Array) -> Array:
    """Float32 less its last two bits, which a board with unboxed floats does not keep."""
    with np.errstate(over="ignore"):
        bits = np.array(values, np.float32).view(np.uint32)
    return (bits >> 2 << 2).view(np.float32).astype(np.float64)


def _shaken(signal: Array, random: np.random.Generator) -> Array:
    size = np.abs(signal)
    size = size + np.median(np.nan_to_num(size), axis=0)
    with np.errstate(invalid="ignore"):
        return signal + np.finfo(np.float32).eps * size * random.uniform(-0.5, 0.5, signal.shape)


def _far_from_a_change(flag: NDArray[np.bool_], slack: int) -> NDArray[np.bool_]:
    far = np.ones(len(flag), bool)
    for row in np.flatnonzero(np.diff(flag)) + 1:
        far[max(row - slack, 0) : row + slack] = False
    return far
