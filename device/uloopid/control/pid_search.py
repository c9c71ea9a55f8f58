"""The PID with the most integral action that keeps its margins.

After a load step the integral of the error is 1 / ki, so the largest ki is the best controller
among those that are well damped. Damping and robustness are one constraint: the Nyquist curve
stays outside a circle around -1, which widens with the doubt in the model. For a given shape
(Ti, Td), each frequency rules out one interval of kp in closed form, so only the shape is searched.

The work comes in passes over the frequencies, so that it can be spread over ticks.
"""

from uloopid.control.feedback import filter_time
from uloopid.control.nyquist import Pid, Response, assess, extend, open_loop, size, sqrt
from uloopid.kernel import kernel

IDLE, SWEEPING, DOUBTING, ASSESSING, BEGINNING, SEARCHING, DONE = 0, 1, 2, 3, 4, 5, 6
# In one slice.
POINTS_SWEPT = 20
POINTS_SEARCHED = 120

# A model knows nothing of what happens within a sample, so the design allows for this much more
# delay, in samples.
SPARE_DELAY = 0.5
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
# Beyond this Td / Ti the PID is a notch. It rings once u meets a limit, so only a resonance
# gets one: a rise of |P| by this factor.
NOTCH = 0.5
RESONANCE = 1.2

RATIOS = 6  # of Td / Ti: 1/4, 0, 1/16, 1, 4 and 16, the likeliest first
LONGEST = 1e7  # Ti, in ticks
REFINEMENTS = 27  # three rounds of 3 by 3 shapes, each half as wide as the last
RETREATS = 3  # by which a kp that fails the last check is lowered
RETREAT = 0.85
FAR_OUT = 50.0  # |L| beyond which lower frequencies cannot touch the circle


class Design:
    stage: int = 0
    plant: Response
    old: Pid  # gains to assess on the way
    noise_gain: float = 0.0  # the most rms u for each unit of white noise on y
    plain: bool = False  # the set-point weight must be 1
    derivative: bool = True  # it may have one
    best: Pid
    score: float = 0.0  # its ki, over its costs; 0 while there is none
    best_ti: float = 0.0
    best_ratio: float = 0.0
    best_loose: bool = False

    round: int = 0  # each ratio, each again with the loose peak, and then each refinement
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
    most_ratio: float = 0.0

    def __init__(self, terms: int, points: int, horizon: float) -> None:
        self.plant = Response(terms, points, horizon)
        self.old = Pid()
        self.best = Pid()
        self.trial = Pid()


@kernel
def design_on(design: Design, effort: int) -> None:
    """One slice of the work. At DOUBTING the caller fills in the doubt, and sets ASSESSING."""
    plant = design.plant
    if design.stage == SWEEPING:
        for _ in range(POINTS_SWEPT * effort):
            if not extend(plant):
                design.stage = DOUBTING
                return
    elif design.stage == ASSESSING:
        old = design.old
        old.lag = filter_time(old.kp, old.ki, old.kd)
        assess(plant, old, 1.0)
        design.stage = BEGINNING
    elif design.stage == BEGINNING:
        _begin(design, plant)
        design.stage = SEARCHING
    elif design.stage == SEARCHING and _search(design, plant, effort):
        design.stage = DONE


def _begin(design: Design, plant: Response) -> None:
    while plant.known > 1 and not plant.doubt[plant.known - 1] < 1.0:
        plant.known -= 1
    # Doubt at low frequencies, such as an open steady gain, is what feedback removes.
    design.most_ratio = NOTCH
    least = 1e30
    peak = 0.0
    for i in range(plant.count - 1, -1, -1):
        plant.doubt[i] = least = min(plant.doubt[i], least)
        gain = size(plant.re[i], plant.im[i])
        peak = max(peak, gain)
        if peak > RESONANCE * gain:
            design.most_ratio = LONGEST
    # No loop has a gain of 1 where the plant lags by 225 degrees.
    sign = 1.0 if plant.B[0] > 0.0 else -1.0
    i = 0
    while i < plant.known - 1 and not sign * plant.im[i] > -sign * plant.re[i] > 0.0:
        i += 1
    design.shortest = 0.2 / size(plant.d_re[i], plant.d_im[i])
    design.most_kp = 1.0 / (size(plant.re[i], plant.im[i]) + 1e-30)
    design.score = 0.0
    design.round = -1
    _next_round(design)


def _search(design: Design, plant: Response, slices: int) -> bool:
    """Make as many passes as fit. True when it is done."""
    pid = design.trial
    points = slices * POINTS_SEARCHED
    while design.round < 2 * RATIOS + REFINEMENTS:
        if points < min(slices * POINTS_SEARCHED, plant.count):
            break  # a pass might be too long for what is left
        cost = design.ti * (DERIVATIVE_COST if design.ratio > 0.0 else 1.0)
        if design.loose:
            cost *= LOOSE_COST
        needed = design.score * cost
        points -= 2
        if design.passes == 0:
            _set_shape(design, 1.0 if plant.B[0] > 0.0 else -1.0)
            if (
                abs(pid.kp) <= needed
                or design.ti > LONGEST
                or design.ratio > (design.most_ratio if design.derivative else 0.0)
            ):
                _next_round(design)  # a longer Ti would do no better
                continue
        design.passes += 1
        if design.passes & 1 == 1:
            points -= _lower_gain(design, plant, needed)
            if abs(pid.kp) > needed:
                continue
        else:
            points -= plant.count
            assess(plant, pid, PLAIN_PEAK if design.plain else WEIGHTED_PEAK)
            if pid.margin >= _least_margin(design) and (pid.weight >= 1.0 or not design.plain):
                _keep(design, abs(pid.kp) / cost)
            elif pid.margin > 0.0 and design.passes <= 2 * RETREATS:
                _scale(pid, RETREAT)
                continue
        design.passes = 0
        design.ti *= 2.0
        if design.round >= 2 * RATIOS:
            _next_round(design)
    return design.round >= 2 * RATIOS + REFINEMENTS


def _next_round(design: Design) -> None:
    design.round += 1
    if design.plain and design.round == RATIOS:
        design.round += RATIOS
    design.passes = 0
    n = design.round - 2 * RATIOS
    if n < 0:
        k = design.round % RATIOS
        design.ratio = 0.0 if k == 1 else float(1 << (2 if k == 0 else 0 if k == 2 else 2 * k - 2))
        design.ratio /= 16.0
        design.ti = design.shortest
        design.loose = design.round >= RATIOS
        design.spacing = 2.0
        return
    if n % 9 == 0:
        design.centre_ti = design.best_ti
        design.centre_ratio = design.best_ratio
        design.spacing = sqrt(design.spacing)
    row = n // 3 % 3
    design.loose = design.best_loose
    design.ti = design.centre_ti * _neighbour(design.spacing, n % 3)
    design.ratio = design.centre_ratio * _neighbour(design.spacing * design.spacing, row)
    if design.score == 0.0 or n % 9 == 4 or (design.ratio == 0.0 and row != 1):
        design.ti = 2.0 * LONGEST  # there is nothing to refine, or this shape is not new


def _neighbour(spacing: float, k: int) -> float:
    return spacing if k == 0 else 1.0 if k == 1 else 1.0 / spacing


def _set_shape(design: Design, sign: float) -> None:
    """The trial PID, with the largest kp that the noise and the plant's phase allow."""
    pid = design.trial
    pid.kp = sign
    pid.ki = sign / design.ti
    pid.kd = sign * design.ti * design.ratio
    pid.lag = filter_time(pid.kp, pid.ki, pid.kd)
    # The variance of u for white noise on y, without the slow wander that feedback removes.
    smoothing = 1.0 / (1.0 + pid.lag)
    direct = pid.kp + pid.ki
    narrowing = smoothing / (2.0 - smoothing)
    variance = direct * (direct + 2.0 * pid.kd * smoothing * smoothing)
    variance += 2.0 * pid.kd * pid.kd * narrowing * narrowing * narrowing
    _scale(pid, min(design.most_kp, design.noise_gain / sqrt(variance)))


def _lower_gain(design: Design, plant: Response, needed: float) -> int:
    """Lower the trial's gain until its curve clears the circle. Returns the points visited."""
    pid = design.trial
    z = plant.z
    peak = PLAIN_PEAK if design.plain else LOOSE_PEAK if design.loose else DAMPED_PEAK
    far = peak / (peak - 1.0)  # the circle's edges are at -far and -near
    above = False
    for i in range(plant.count - 1, -1, -1):
        open_loop(plant, pid, i)
        near = (1.0 - _least_margin(design)) / (1.0 + max(min(plant.doubt[i], 1.0), LEAST_DOUBT))
        # k L is on the circle where k^2 |L|^2 - 2 k middle + near far = 0.
        square = z.re * z.re + z.im * z.im
        middle = -0.5 * (far + near) * z.re
        crossed = above and z.im <= 0.0 and z.re < -near  # it would go round the circle
        above = z.im >= 0.0
        if crossed or square - 2.0 * middle + near * far < 0.0:
            k = near * far / (middle + sqrt(middle * middle - square * near * far))
            _scale(pid, min(k, 1.0))
        elif square > FAR_OUT * FAR_OUT and z.im < 0.0:
            break
        if abs(pid.kp) <= needed:
            break
    return plant.count - i


def _least_margin(design: Design) -> float:
    return LOOSE_MARGIN if design.loose else MARGIN


def _scale(pid: Pid, by: float) -> None:
    pid.kp *= by
    pid.ki *= by
    pid.kd *= by


def _keep(design: Design, score: float) -> None:
    design.score = score
    design.best_ti = design.ti
    design.best_ratio = design.ratio
    design.best_loose = design.loose
    design.best.kp = design.trial.kp
    design.best.ki = design.trial.ki
    design.best.kd = design.trial.kd
    design.best.margin = design.trial.margin
    design.best.pace = design.trial.pace
    design.best.weight = max(design.trial.weight, 0.0)
