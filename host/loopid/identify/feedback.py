"""Whether a controller set the input, and whether anything else did.

Under a controller C at a fixed set-point, y = -u / C holds exactly, and fits better than the plant
ever could. So regress u on its own past and on y: a controller shows as y's share of that, and
outside excitation (a set-point change, added noise) as what is left.
"""

from dataclasses import dataclass

import numpy as np

from loopid.identify.predictor import lagged, regress
from loopid.identify.record import Record, noise_level, resolution, standardised
from loopid.identify.thinning import busiest
from loopid.logs.log import Flags, Floats

LAGS, ROWS_PER_TERM, MOST_ROWS = 6, 4, 50_000
# An input that moves in fewer of its rows follows a script or a relay, and has no inverse to fit.
RESTLESS = 0.1
# The jumps of a set-point or a PRBS dwarf all else, so the law is also sought without them.
KEPT, TRIMMINGS = 0.5, 8
# Shares of what is new in u that y explains, under some feedback and under little else.
# Choosing the rows by their errors flatters a law, so that has to explain more.
SOME, MUCH, NEARLY_ALL, LAWFUL = 0.15, 0.5, 0.9, 0.97
# No row of an exact law is further off than this many times its rounding: a uniform error's peak
# is 1.7 times its rms, and that of a sum of several is under 5.
ROUNDING_PEAK = 6.0
# An input whose own past foretells all but this share of its variance is a ramp, or smooth.
FORETOLD, SMOOTH = 1e-10, 3e-3
# An approach to the set-point is at least this many times the noise.
APPROACH = 10.0
UNEXCITED = (
    "the log was taken under feedback, and nothing excites the plant: the input only answers the "
    "output, so a fit would return the controller, inverted. Step the set-point or add a PRBS to "
    "the input while logging"
)


@dataclass(frozen=True)
class Loop:
    feedback: bool = False
    excited: bool = True
    """Something besides the controller's answer to noise and loads moved the input."""


def examine(record: Record, signs: Floats, setpoint: Floats | None = None) -> Loop:
    """`signs` is (outputs, inputs): the way that each input seems to push each output."""
    stepped = (setpoint is not None and bool(np.ptp(setpoint))) or _approaches(record)
    record = busiest(record, MOST_ROWS)
    laws = [_examine(record, j, signs[:, j], setpoint is not None) for j in range(signs.shape[1])]
    return Loop(any(law.feedback for law in laws), stepped or all(law.excited for law in laws))


def _approaches(record: Record) -> bool:
    """The log opens with y on its way to the set-point, which is a step of that."""
    y, later = record.y, record.y[len(record) // 2 :]
    way = np.abs(y[0] - later.mean(axis=0))
    far = np.maximum(np.ptp(y, axis=0) / 2, [APPROACH * noise_level(signal) for signal in y.T])
    return record.at_rest or bool(np.any(way > np.maximum(far, 3 * later.std(axis=0))))


def _examine(record: Record, j: int, signs: Floats, has_setpoint: bool) -> Loop:
    u, y = standardised(record.u[:, j]), standardised(record.y)
    outputs = y.shape[1]
    lags = min(LAGS, len(u) // (2 * ROWS_PER_TERM * (1 + outputs)))
    rows = (record.ages >= lags) & (record.counted > 0)
    # A row in which u stands still, as at a limit, says nothing of the law.
    moving = np.diff(u, prepend=u[0])[rows] != 0
    if lags < 2 or moving.sum() < max(RESTLESS * len(u), 2 * ROWS_PER_TERM * lags):
        return Loop()
    own = [np.ones(len(u)), *(lagged(u, np.ones(1), k) for k in range(1, lags + 1))]
    seen = [lagged(signal, np.ones(1), k) for k in range(lags, -1, -1) for signal in y.T]
    columns, target = np.array(own + seen)[:, rows], u[rows]
    sizes = len(own), len(columns) - outputs, len(columns)
    # Chance explains a share of about 1 / rows with each term.
    chance = 4 * len(seen) / moving.sum()
    for kept, some in (1.0, max(SOME, chance)), (KEPT, max(MUCH, chance / KEPT)):
        (_, new), (past, late), (law, now) = (
            _trimmed_fit(columns[:terms], target, moving, kept) for terms in sizes
        )
        # Past y, as a longer memory of u, helps to foretell a smooth script too, but not exactly.
        if new < FORETOLD or (new < SMOOTH and now > (1 - LAWFUL) * new and not has_setpoint):
            continue
        # A plant with no delay, or a noisy reading of u, ties u to y too, but with its own sign.
        at_once = now < (1 - some) * late and signs @ law[-outputs:] < 0
        a_tick_late = late < (1 - some) * new and signs @ past[-outputs:] < 0
        # Where the signs are those of the inverted controller, its integral action gives it away.
        of_u, of_y = law[1 : len(own)], law[len(own) :].reshape(-1, outputs)
        steady = np.abs(of_y.sum(axis=0)).max() > 2 * np.abs(of_y[-1]).max() * abs(1 - of_u.sum())
        integrates = now < (1 - NEARLY_ALL) * new and steady
        if at_once or a_tick_late or integrates or (has_setpoint and now < (1 - some) * new):
            steps = np.array([resolution(signal) for signal in (u, *y.T)])
            rounding = np.append(1 + of_u @ of_u, (of_y**2).sum(axis=0)) @ steps**2 / 12
            worst = np.abs(target - law @ columns).max()
            return Loop(True, bool(worst > ROUNDING_PEAK * np.sqrt(rounding + 1e-5 * new)))
    return Loop()


def _trimmed_fit(columns: Floats, target: Floats, rows: Flags, kept: float) -> tuple[Floats, float]:
    """Weights that suit the best share `kept` of these rows, and the mean square error in those."""
    calm = rows
    for share in np.linspace(1, kept, TRIMMINGS)[1:] if kept < 1 else [kept]:
        weights = regress(columns[:, calm], target[calm])
        errors = (target - weights @ columns) ** 2
        calm = rows & (errors <= np.quantile(errors[rows], share))
    return weights, float(errors[calm].mean())
