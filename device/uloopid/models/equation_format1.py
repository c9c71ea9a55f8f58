"""A model's saved state of format 1: its own pair of arrays, and then its estimator's.

That format's rule did not test the model's predictions. So a model that was ready is held, like one
given to `start_from`, and the first estimate that passes replaces it.
"""

from uloopid.estimators.format1 import Reader, fill, read_rls, read_window
from uloopid.models.equation import HOLDING, PROVISIONAL, Equation, erase
from uloopid.models.sampling import slot

LOAD, ONE, SUBTRACT, MULTIPLY = 0, 1, 2, 3  # the steps that built a row


def migrate(equation: Equation, data: bytes) -> None:
    model, sampler, sums, run = equation.model, equation.sampler, equation.sums, equation.run
    n, m, lam, windowed = model.n, model.outputs, sums.forgetting, equation.window.size > 0
    lags = [0] * len(sampler.start)
    for channel, lag in zip(equation.terms.channel, equation.terms.lag):
        lags[channel] = max(lags[channel], lag)
    starts = [sum(lags[:channel]) + 2 * channel for channel in range(len(lags) + 1)]
    size = 1
    while size < starts[-1]:
        size *= 2
    shape, floats = _shape(equation, starts[:-1], size)
    reader = Reader(data)
    ints, values = reader.pair(shape, (lam, sampler.largest, sampler.smoothing), floats - 3)
    write = read_window(reader, equation.window) if windowed else read_rls(reader, equation.rls)
    reader.end()

    erase(equation)
    write()
    accepted, rejected = model.accepted, model.rejected
    accepted.units, accepted.billions, rejected.units, rejected.billions = ints[1:5]
    sampler.wait, sampler.grace, sampler.phase = ints[6:9]
    equation.status = HOLDING if ints[10] else PROVISIONAL
    equation.started = sampler.grace > 0
    learned = equation.window.fit.accepted
    sums.rows = equation.rls.memory.rows
    if windowed:
        sums.rows = (1 - lam**learned.units * (not learned.billions)) / (1 - lam)

    _, equation.rows = next(values), next(values)
    fill(values, model.row, *model.theta)
    fill(values, model.error, equation.factor.floor)
    for i in range(n):
        equation.factor.d[i] = next(values)
        for j in range(i + 1, equation.factor.width):
            equation.factor.U[i][j] = next(values)
    fill(values, [0.0] * (n * m + 2), sampler.given, sampler.good)
    fill(values, sampler.first_stage, sampler.second_stage)
    for i in range(m):
        old = [next(values) for _ in range(6)]
        sums.squares[i], equation.standard.noise[i] = old[0], old[3]
    ring = list(values)[2 * sampler.inputs :]
    for channel, oldest in enumerate(lags):
        for lag in range(oldest + 1):
            sampler.ring[slot(sampler, channel, lag)] = ring[
                (ints[5] + starts[channel] + lag) % size
            ]
    for j in range(sampler.inputs + m):
        run.mean[j] = sampler.opening[j] = sampler.ring[slot(sampler, j, 0)]
    fill(iter(run.mean), run.last_u)


def _shape(equation: Equation, starts: "list[int]", ring: int) -> "tuple[list[int], int]":
    """The ints that said where each part was and how to build a row, and how many floats."""
    terms, sampler, r = equation.terms, equation.sampler, equation.sampler.inputs
    n, m = terms.n, sampler.outputs
    width = equation.factor.width
    at = [5 + n + m]
    for size in (n * m, m, n, n * width - n * (n - 1) // 2, n * m + 2, 4 * (r + m), 6 * m + 2 * r):
        at.append(at[-1] + size)
    parameters, error, floor, factor, theta, samples, sums, history = at

    factors: "list[list[int]]" = [[] for _ in range(n)]
    for p, channel, lag in zip(terms.term, terms.channel, terms.lag):
        factors[p] += [MULTIPLY if factors[p] else LOAD, starts[channel] + lag]
    steps, pairs, older = [], [], list(terms.older)
    for _, p in sorted(zip(terms.column, range(n))):
        steps += (factors[p] or [ONE, 0]) + ([SUBTRACT, factors[p][1] + 1] if older[p] >= 0 else [])
    for i in range(m):
        steps += [LOAD, starts[r + i]] + ([SUBTRACT, starts[r + i] + 1] if terms.a_count else [])
        for p in range(n):
            newer = samples - 2 + (p == i and p < terms.a_count)  # the constants 0 and -1
            if p in older:
                newer = theta + i * n + terms.column[older.index(p)]
            own = theta + i * n + terms.column[p]
            pairs += [newer, own] if p < terms.a_count else [own, newer]

    shape = [n, m, parameters, error, factor, width, floor, theta, r, sampler.decimate]
    shape += [sampler.settle, sampler.bridge, ring - 1, theta, samples, sums, history]
    shape.append(32 + len(starts))
    for size in (r + 1, len(pairs), len(steps)):
        shape.append(shape[-1] + size)
    return shape + starts + list(terms.inputs_at) + pairs + steps, history + ring + m * m * terms.nc
