"""The host's counterparts of the device's ARX, ARMAX and NARX, with the same settings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from loopid.arguments import Array, whole_number
from loopid.models.linear import input_delays
from loopid.models.signals import Sample
from loopid.models.structure import split_parameters
from loopid.models.terms import Term, parse_term
from loopid.recursive.replay import History, Settings, read_ticks, replay

MAX_PARAMETERS = 256  # for each output: far more than a board can hold


@dataclass(frozen=True, eq=False)
class LinearHistory(History):
    """With one input and one output, `a` is (ticks, na), `b` is (ticks, nb), `c` is (ticks, nc)
    and `offset` is (ticks,). Otherwise each lag has a matrix: `b` is (ticks, nb, m, r).
    """

    a: Array
    b: Array
    c: Array
    offset: Array


def recursive_arx(
    u: ArrayLike,
    y: ArrayLike,
    na: int,
    nb: int,
    delay: int | Sequence[int] = 1,
    forgetting: float = 0.998,
    window: int | None = None,
    offset: bool = True,
    memory: float | None = None,
    decimate: int = 1,
    prefilter: float | None = None,
) -> LinearHistory:
    """y[t] + a1 y[t-1] + ... = b1 u[t-delay] + ... + offset + e[t], as known after each tick.

    u is (ticks,) or (ticks, r) and y is (ticks,) or (ticks, m). Choose it over `arx` to see what a
    board would have made of a record, or how a plant changed along it. `window` (exactly the last
    so many rows) or `memory` (1 - 1 / memory) replaces `forgetting`. `decimate` ticks make one
    sample, after a low-pass filter of `prefilter` ticks (by default `decimate`, where that is over
    1). A tick with a NaN or an infinity is refused, as on a board, and raises no error.

    >>> u = np.sign(np.sin(np.arange(60) ** 2))
    >>> y = np.convolve(u, 2 * 0.5 ** np.arange(60))[:59]
    >>> run = recursive_arx(u, [0, *y], na=1, nb=1)
    >>> print(run.ready[-1], run.a[-1].round(6), run.b[-1].round(6))
    True [-0.5] [2.]
    """
    settings = Settings(forgetting, window, memory, decimate, prefilter)
    return _linear(u, y, (na, nb, 0), delay, offset, settings)


def recursive_armax(
    u: ArrayLike,
    y: ArrayLike,
    na: int,
    nb: int,
    nc: int,
    delay: int | Sequence[int] = 1,
    forgetting: float = 0.998,
    window: int | None = None,
    offset: bool = True,
    memory: float | None = None,
    decimate: int = 1,
    prefilter: float | None = None,
) -> LinearHistory:
    """`recursive_arx` with the noise e[t] + c1 e[t-1] + ..., by extended least squares.

    The a posteriori residuals stand in for e. An unstable `c` leaves the last stable one in place.
    """
    settings = Settings(forgetting, window, memory, decimate, prefilter)
    return _linear(u, y, (na, nb, nc), delay, offset, settings)


def recursive_narx(
    u: ArrayLike,
    y: ArrayLike,
    terms: Sequence[str],
    forgetting: float = 0.998,
    window: int | None = None,
    memory: float | None = None,
    decimate: int = 1,
    prefilter: float | None = None,
) -> History:
    """y[t] = the sum of theta times each term, such as "1", "y[t-1]^2" or "u2[t-1]*e[t-1]".

    y is one output. The settings are those of `recursive_arx`.
    """
    record = read_ticks(u, y)
    if record.y.shape[1] != 1:
        raise ValueError(f"y must be one column, not {record.y.shape[1]}")
    if isinstance(terms, str):
        raise ValueError(f"terms must be a list of terms, not the one string {terms!r:.80}")
    _require_few(len(terms))
    parsed = [parse_term(text) for text in terms]
    for i, term in enumerate(parsed):
        if term in parsed[:i]:
            raise ValueError(f"terms has {terms[i]!r} twice")
    used = max((s.channel + 1 for term in parsed for s in term if s.signal == "u"), default=0)
    if not used:
        raise ValueError("terms must include an input")
    if used > record.u.shape[1]:
        raise ValueError(f"terms use u{used}, but u has only {record.u.shape[1]} column(s)")
    settings = Settings(forgetting, window, memory, decimate, prefilter)
    return _squeezed(replay(record, parsed, settings, linear=False))


def _linear(
    u: ArrayLike,
    y: ArrayLike,
    orders: tuple[int, int, int],
    delay: int | Sequence[int],
    offset: bool,
    settings: Settings,
) -> LinearHistory:
    record = read_ticks(u, y)
    m, r, offset = record.y.shape[1], record.u.shape[1], bool(offset)
    na, nb, nc = map(whole_number, ("na", "nb", "nc"), orders, (0, 1, 0))
    _require_few((na + nc) * m + nb * r + offset)
    runs = (("y", na, (1,) * m), ("u", nb, input_delays(delay, r)), ("e", nc, (1,) * m))
    terms: list[Term] = [
        (Sample(signal, channel, first + k),)
        for signal, count, firsts in runs
        for k in range(count)
        for channel, first in enumerate(firsts)
    ]
    history = replay(record, [()] * offset + terms, settings, linear=True)

    theta = history.theta
    theta[:, offset:][:, : na * m] *= -1  # a is on the left of the equation
    theta += 0.0  # no minus zeros
    a, b, c, level = split_parameters(theta, (na, nb, nc), r, offset)
    if m == r == 1:
        a, b, c = a[..., 0, 0], b[..., 0, 0], c[..., 0, 0]
    history = _squeezed(replace(history, theta=np.roll(theta, -offset, axis=1)))
    return LinearHistory(**vars(history), a=a, b=b, c=c, offset=level[:, 0] if m == 1 else level)


def _require_few(parameters: int) -> None:
    if parameters > MAX_PARAMETERS:
        raise ValueError(
            f"the model has {parameters} parameters for each output; the limit is {MAX_PARAMETERS}"
        )


def _squeezed(history: History) -> History:
    if history.error.shape[1] > 1:
        return history
    return replace(history, theta=history.theta[..., 0], error=history.error[:, 0])
