"""The PID with the most integral action that keeps its margins.

After a load step the integral of the error is 1 / ki, so the largest ki is the best controller
among those that are well damped. Damping and robustness are one constraint: the Nyquist curve
stays outside a circle around -1, which widens with the doubt in the model. For a given shape
(Ti, Td), each frequency rules out one interval of kp in closed form, so only the shape is searched.

The work comes in passes over the frequencies, so that it can be spread over ticks.
"""

from uloopid.control.feedback import filter_time
from uloopid.control.nyquist import Pid, Response, assess, open_loop, size, sqrt
from uloopid.kernel import kernel

MARGIN = 0.5  # what every plant within the doubt keeps
LEAST_DOUBT = 0.3  # for changes of the plant; the gain margin is then 2.6
DAMPED_PEAK = 1.3  # of L / (1 + L), where a set-point weight or a reference model is in use
PLAIN_PEAK = 1.1  # the same, and from the set-point to y, where neither is
WEIGHTED_PEAK = 1.01  # from the set-point to y
# Two integrators, or an unstable pole, leave no PID better than these.
LOOSE_MARGIN = 0.35
LOOSE_PEAK = 3.0
# What a design must multiply ki by, to be worth a derivative's noise or the loose peak.
DERIVATIVE_COST = 1.15
LOOSE_COST = 20.0

RATIOS = 6  # of Td / Ti: 1/4, 0, 1/16, 1, 4 and 16, the likeliest first
LONGEST = 1e7  # Ti, in ticks
REFINEMENTS = 27  # three rounds of 3 by 3 shapes, each half as wide as the last
RETREATS = 3  # by which a kp that fails the last check is lowered
RETREAT = 0.85
FAR_OUT = 50.0  # |L| beyond which lower frequencies cannot touch the circle


class Search:
    noise_gain: float = 0.0  # the most rms u for each unit of white noise on y
    plain: bool = False  # the set-point weight must be 1
    best: Pid
    score: float = 0.0  # its ki, over its costs; 0 while there is none
    best_ti: float = 0.0
    best_ratio: float = 0.0
    best_loose: bool = False

    stage: int = 0  # each ratio, each again with the loose peak, and then each refinement
    trial: Pid
    ti: float = 0.0
    ratio: float = 0.0
    loose: bool = False
    passes: int = 0  # made on this shape: the even ones lower kp, and the odd ones check it
    centre_ti: float = 0.0
    centre_ratio: float = 0.0
    spacing: float = 0.0
    shortest: float = 0.0  # Ti
    most_kp: float = 0.0

    def __init__(self) -> None:
        self.best = Pid()
        self.trial = Pid()


@kernel
def begin_search(search: Search, plant: Response) -> None:
    while plant.known > 1 and not plant.doubt[plant.known - 1] < 1.0:
        plant.known -= 1
    # Doubt at low frequencies, such as an open steady gain, is what feedback removes.
    for i in range(plant.count - 2, -1, -1):
        plant.doubt[i] = min(plant.doubt[i], plant.doubt[i + 1])
    # No loop has a gain of 1 where the plant lags by 225 degrees.
    sign = 1.0 if plant.B[0] > 0.0 else -1.0
    i = 0
    while i < plant.known - 1 and not sign * plant.im[i] > -sign * plant.re[i] > 0.0:
        i += 1
    search.shortest = 0.2 / size(plant.d_re[i], plant.d_im[i])
    search.most_kp = 1.0 / (size(plant.re[i], plant.im[i]) + 1e-30)
    search.score = 0.0
    search.stage = -1
    next_stage(search)


@kernel
def search_on(search: Search, plant: Response, points: int) -> bool:
    """Make passes until about `points` frequencies have been visited. True when it is done."""
    pid = search.trial
    while points > 0 and search.stage < 2 * RATIOS + REFINEMENTS:
        cost = search.ti * (DERIVATIVE_COST if search.ratio > 0.0 else 1.0)
        if search.loose:
            cost *= LOOSE_COST
        needed = search.score * cost
        points -= 2
        if search.passes == 0:
            set_shape(search, 1.0 if plant.B[0] > 0.0 else -1.0)
            if abs(pid.kp) <= needed or search.ti > LONGEST:
                next_stage(search)  # a longer Ti would do no better
                continue
        search.passes += 1
        if search.passes & 1 == 1:
            points -= lower_gain(search, plant, needed)
            if abs(pid.kp) > needed:
                continue
        else:
            points -= 2 * plant.count
            assess(plant, pid, PLAIN_PEAK if search.plain else WEIGHTED_PEAK)
            if pid.margin >= least_margin(search) and (pid.weight >= 1.0 or not search.plain):
                keep(search, abs(pid.kp) / cost)
            elif pid.margin > 0.0 and search.passes <= 2 * RETREATS:
                scale(pid, RETREAT)
                continue
        search.passes = 0
        search.ti *= 2.0
        if search.stage >= 2 * RATIOS:
            next_stage(search)
    return search.stage >= 2 * RATIOS + REFINEMENTS


def next_stage(search: Search) -> None:
    search.stage += 1
    if search.plain and search.stage == RATIOS:
        search.stage += RATIOS
    search.passes = 0
    n = search.stage - 2 * RATIOS
    if n < 0:
        k = search.stage % RATIOS
        search.ratio = 0.0 if k == 1 else float(1 << (2 if k == 0 else 0 if k == 2 else 2 * k - 2))
        search.ratio /= 16.0
        search.ti = search.shortest
        search.loose = search.stage >= RATIOS
        search.spacing = 2.0
        return
    if n % 9 == 0:
        search.centre_ti = search.best_ti
        search.centre_ratio = search.best_ratio
        search.spacing = sqrt(search.spacing)
    row = n // 3 % 3
    search.loose = search.best_loose
    search.ti = search.centre_ti * neighbour(search.spacing, n % 3)
    search.ratio = search.centre_ratio * neighbour(search.spacing * search.spacing, row)
    if search.score == 0.0 or n % 9 == 4 or (search.ratio == 0.0 and row != 1):
        search.ti = 2.0 * LONGEST  # there is nothing to refine, or this shape is not new


def neighbour(spacing: float, k: int) -> float:
    return spacing if k == 0 else 1.0 if k == 1 else 1.0 / spacing


def set_shape(search: Search, sign: float) -> None:
    """The trial PID, with the largest kp that the noise and the plant's phase allow."""
    pid = search.trial
    pid.kp = sign
    pid.ki = sign / search.ti
    pid.kd = sign * search.ti * search.ratio
    pid.lag = filter_time(pid.kp, pid.ki, pid.kd)
    # The variance of u for white noise on y, without the slow wander that feedback removes.
    smoothing = 1.0 / (1.0 + pid.lag)
    direct = pid.kp + pid.ki
    narrowing = smoothing / (2.0 - smoothing)
    variance = direct * (direct + 2.0 * pid.kd * smoothing * smoothing)
    variance += 2.0 * pid.kd * pid.kd * narrowing * narrowing * narrowing
    scale(pid, min(search.most_kp, search.noise_gain / sqrt(variance)))


def lower_gain(search: Search, plant: Response, needed: float) -> int:
    """Lower the trial's gain until its curve clears the circle. Returns the points visited."""
    pid = search.trial
    z = plant.z
    peak = PLAIN_PEAK if search.plain else LOOSE_PEAK if search.loose else DAMPED_PEAK
    far = peak / (peak - 1.0)  # the circle's edges are at -far and -near
    above = False
    for i in range(plant.count - 1, -1, -1):
        open_loop(plant, pid, i)
        near = (1.0 - least_margin(search)) / (1.0 + max(min(plant.doubt[i], 1.0), LEAST_DOUBT))
        # k L is on the circle where k^2 |L|^2 - 2 k middle + near far = 0.
        square = z.re * z.re + z.im * z.im
        middle = -0.5 * (far + near) * z.re
        crossed = above and z.im <= 0.0 and z.re < -near  # it would go round the circle
        above = z.im >= 0.0
        if crossed or square - 2.0 * middle + near * far < 0.0:
            k = near * far / (middle + sqrt(middle * middle - square * near * far))
            scale(pid, min(k, 1.0))
        elif square > FAR_OUT * FAR_OUT and z.im < 0.0:
            break
        if abs(pid.kp) <= needed:
            break
    return plant.count - i


def least_margin(search: Search) -> float:
    return LOOSE_MARGIN if search.loose else MARGIN


def scale(pid: Pid, by: float) -> None:
    pid.kp *= by
    pid.ki *= by
    pid.kd *= by


def keep(search: Search, score: float) -> None:
    search.score = score
    search.best_ti = search.ti
    search.best_ratio = search.ratio
    search.best_loose = search.loose
    search.best.kp = search.trial.kp
    search.best.ki = search.trial.ki
    search.best.kd = search.trial.kd
    search.best.margin = search.trial.margin
    search.best.weight = max(search.trial.weight, 0.0)
