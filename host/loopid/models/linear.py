"""The linear model A y = B u + offset + C e, which `arx` and `armax` return."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from loopid.arguments import Array, finite_array, positive_number, whole_number
from loopid.models.base import Model, format_equation
from loopid.models.quality import per_output
from loopid.models.recurrence import roots, run_recurrence
from loopid.models.signals import MAX_LAG, Record, Sample, past


class Coefficients(NamedTuple):
    """One number for each parameter of a linear model, in the model's own shapes."""

    a: Array
    b: Array
    c: Array
    offset: Any


def input_delays(delay: int | Sequence[int], inputs: int) -> tuple[int, ...]:
    """One delay for each input, from one for all or a sequence."""
    if not np.iterable(delay):
        return (whole_number("delay", delay, maximum=MAX_LAG),) * inputs
    delays = tuple(whole_number("each delay", value, maximum=MAX_LAG) for value in delay)
    if len(delays) != inputs:
        raise ValueError(f"delay has {len(delays)} values, but there are {inputs} inputs")
    return delays


def longest_lag(na: int, nb: int, delays: Sequence[int]) -> int:
    return max([na, *(delay + nb - 1 for delay in delays)])


class LinearModel(Model):
    """y[t] + a1 y[t-1] + ... = b1 u[t-delay] + ... + offset + e[t] + c1 e[t-1] + ...

    With one output and at most one input, `a`, `b` and `c` are flat and `offset` is a float.
    Otherwise `a` is (na, m, m), `b` is (nb, m, r), `c` is (nc, m, m) and `offset` is (m,).
    `stderr` has the same four fields, and `noise_std` is the standard deviation of e; both are NaN
    for a model that was not fitted. `delays` has one delay for each input.

    >>> print(LinearModel(a=[-0.9], b=[0.2], delay=2))
    y[t] = 0.9 y[t-1] + 0.2 u[t-2] + e[t]
    """

    def __init__(
        self,
        a: ArrayLike,
        b: ArrayLike,
        c: ArrayLike = (),
        offset: ArrayLike = 0.0,
        delay: int | Sequence[int] = 1,
    ) -> None:
        self._full = _as_matrices(a, b, c, offset)
        self.na, self.nb, self.nc = (len(part) for part in self._full[:3])
        _, self.outputs, self.inputs = self._full.b.shape
        self.a, self.b, self.c, self.offset = self._public(self._full)
        self.delays = input_delays(delay, self.inputs)
        self.max_lag = longest_lag(self.na, self.nb, self.delays)
        unknown = Coefficients(*(np.full_like(part, np.nan) for part in self._full))
        self.record_fit(unknown, np.full(self.outputs, np.nan))

    def record_fit(
        self, stderr: Coefficients, noise_std: Array, converged: bool = True, iterations: int = 0
    ) -> None:
        """Note how the fit went."""
        self._stderr = Coefficients(
            *(np.reshape(error, part.shape) for error, part in zip(stderr, self._full, strict=True))
        )
        self.stderr = self._public(self._stderr)
        self.noise_std = per_output(np.reshape(noise_std, self.outputs))
        self.converged, self.iterations = converged, iterations

    def _public(self, full: Coefficients) -> Coefficients:
        if self.outputs > 1 or self.inputs > 1:
            return full
        return Coefficients(full.a.ravel(), full.b.ravel(), full.c.ravel(), float(full.offset[0]))

    @property
    def delay(self) -> int | tuple[int, ...]:
        """The delay of a single input, or else one for each input."""
        return self.delays[0] if self.inputs == 1 else self.delays

    @property
    def poles(self) -> NDArray[np.complex128]:
        """The roots of A in z, the slowest first."""
        return roots(self._full.a)

    @property
    def stable(self) -> bool:
        return bool((np.abs(self.poles) < 1).all())

    @property
    def gain(self) -> Array | float:
        """The static gain A(1)^-1 B(1): a float, or (m, r). Infinite with a pole at exactly 1."""
        a, b = np.eye(self.outputs) + self._full.a.sum(axis=0), self._full.b.sum(axis=0)
        try:
            return per_output(np.linalg.solve(a, b))
        except np.linalg.LinAlgError:
            return per_output(np.copysign(np.inf, b))

    def step_response(self, ticks: int) -> Array:
        """y's change at ticks 0, 1, ... after u rises by 1 at tick 0: flat, or (ticks, m, r)."""
        a, b, _, _ = self._full
        ticks = whole_number("ticks", ticks)
        since = np.arange(ticks + 1) - np.array(self.delays, int)[:, None]
        # B's partial sums, for each input: (r, ticks, m), from the tick on which it starts to act.
        sums = np.concatenate([np.zeros((1, self.outputs, self.inputs)), b.cumsum(axis=0)])
        drive = sums[np.clip(since + 1, 0, self.nb), :, np.arange(self.inputs)[:, None]]
        response = np.moveaxis(run_recurrence(a, drive), 0, 2)[:ticks]
        return response.ravel() if self.outputs == self.inputs == 1 else response

    def to_control(self, dt: float) -> Any:
        """The response from u to y for python-control, with sample time `dt`.

        A TransferFunction for one input and one output, and otherwise a StateSpace. The offset
        and the noise are left out; a model with no input gives the response to e instead.
        """
        from loopid.models.export import control_system

        dt = positive_number("dt", dt)
        a, b, c, _ = self._full
        if not self.inputs:
            return control_system(a, np.concatenate([np.eye(self.outputs)[None], c]), dt)
        numerator = np.zeros((self.max_lag + 1, self.outputs, self.inputs))
        for j, delay in enumerate(self.delays):
            numerator[delay : delay + self.nb, :, j] = b[:, :, j]
        return control_system(a, numerator, dt)

    def equation(self, stderr: bool = False) -> str:
        return "\n".join(self._equation(i, stderr) for i in range(self.outputs))

    def _equation(self, i: int, stderr: bool) -> str:
        (a, b, c, offset), errors = self._full, self._stderr
        ones = (1,) * self.outputs
        terms = [
            (values[k, i, j], error[k, i, j], Sample(signal, j, first + k).name(len(firsts)))
            for signal, values, error, firsts in (
                ("y", -a, errors.a, ones),
                ("u", b, errors.b, self.delays),
                ("e", c, errors.c, ones),
            )
            for j, first in enumerate(firsts)
            for k in range(len(values))
        ]
        if offset[i]:
            terms.append((offset[i], errors.offset[i], "1"))
        return format_equation(Sample("y", i, 0).name(self.outputs), terms, stderr, self.converged)

    def __repr__(self) -> str:
        orders = f"na={self.na}" + (f", nb={self.nb}, delay={self.delay}" if self.inputs else "")
        kind = ("ARMA" if self.nc else "AR") + ("X" if self.inputs else "")
        heading = f"{kind}({orders}, nc={self.nc})" if self.nc else f"{kind}({orders})"
        return f"{heading}\n{self.equation()}"

    def _forcing(self, u: Array) -> Array:
        """B u + offset."""
        total = np.tile(self._full.offset, (len(u) - self.max_lag, 1))
        for j, delay in enumerate(self.delays):
            signal = past(u[:, j], delay, self.max_lag - self.nb + 1)
            for i in range(self.outputs):
                total[:, i] += np.convolve(signal, self._full.b[:, i, j], "valid")
        return total

    def _errors(self, record: Record) -> Array:
        mismatch = record.y[self.max_lag :] - self._forcing(record.u)
        for lag, matrix in enumerate(self._full.a, start=1):
            mismatch += past(record.y, lag, self.max_lag).dot(matrix.T)
        return run_recurrence(self._full.c, mismatch) if self.nc else mismatch

    def _free_run(self, record: Record) -> Array:
        initial = record.y[self.max_lag - self.na : self.max_lag]
        return run_recurrence(self._full.a, self._forcing(record.u), initial)

    def _noise_order(self) -> int:
        return self.nc


def _as_matrices(a: ArrayLike, b: ArrayLike, c: ArrayLike, offset: ArrayLike) -> Coefficients:
    """Checked copies in the shapes for several outputs, whichever shapes they came in."""
    given = {name: finite_array(name, v).copy() for name, v in (("a", a), ("b", b), ("c", c))}
    level = finite_array("offset", offset)
    m = next((v.shape[1] for v in given.values() if v.ndim == 3), max(level.size, 1))
    r = 0 if given["b"].size == 0 else given["b"].shape[2] if given["b"].ndim == 3 else 1
    for name, values in given.items():
        columns = r if name == "b" else m
        if values.size == 0:
            given[name] = np.zeros((0, m, columns))
        elif values.ndim == 1 and m == 1:
            given[name] = values.reshape(-1, 1, 1)
        elif values.shape[1:] != (m, columns):
            raise ValueError(f"{name} must have shape (lags, {m}, {columns}), not {values.shape}")
    if level.shape not in ((), (m,)) or m == 0:
        raise ValueError(f"offset must be a number, or one for each of the {m} outputs")
    return Coefficients(given["a"], given["b"], given["c"], np.full(m, level))
