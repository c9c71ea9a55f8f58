"""A plant's frequency response, and the Nyquist curve of a PID on it.

Frequencies are in radians a tick. Polynomials are in d = 1 - 1/z, which keeps its digits at the low
frequencies where a slow plant lives. Angles are in quarter turns.
"""

from uloopid.kernel import vector

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Vector

PI = 3.1415927
LOWEST = 1e-6
WIDEST_STEP = 0.45  # as a share of the frequency
NARROWEST_STEP = 1e-4
MOST_TURN = 0.2  # between neighbours, so that no resonance hides between them
TERMS_IN_D = 3  # a polynomial's further terms go on in powers of 1/z
SLIGHT = 0.05  # an |L| so small, or so large twice over, sets no bound on the set-point weight
TINY = 1e-37


class Phasor:
    re: float = 0.0
    im: float = 0.0


class Response:
    """P = B / A, `delay` ticks late, at rising frequencies that crowd where its phase turns."""

    A: "Vector"
    B: "Vector"
    delay: float = 0.0
    horizon: float  # the delay's phase, in radians, beyond which only the size of P is kept
    count: int = 0
    known: int = 0  # from this point on the phase is unknown, and the worst is assumed
    d_re: "Vector"
    d_im: "Vector"
    re: "Vector"
    im: "Vector"
    doubt: "Vector"  # each point's frequency, for the caller to replace by P's relative error

    w: float = 0.0  # of the last point
    step: float = 0.0
    a_angle: float = 0.0
    b_angle: float = 0.0
    a_turn: float = 0.0  # 0 for a stable plant, -1 for each integrator, -2 for each unstable pole
    d: Phasor
    z: Phasor  # the latest result

    def __init__(self, terms: int, points: int, horizon: float) -> None:
        self.A = vector(terms)
        self.B = vector(terms)
        self.horizon = horizon
        self.d_re = vector(points)
        self.d_im = vector(points)
        self.re = vector(points)
        self.im = vector(points)
        self.doubt = vector(points)
        self.d = Phasor()
        self.z = Phasor()


class Pid:
    """Gains for each tick, and what `assess` finds of them."""

    kp: float = 0.0
    ki: float = 0.0
    kd: float = 0.0
    lag: float = 0.0
    margin: float = 0.0  # how near the curve comes to -1; 0 for an unstable loop
    weight: float = 1.0  # the largest set-point weight, or less than 0 for none
    pace: float = 0.0  # 1 / the highest frequency at which |L| is 1


def extend(plant: Response) -> bool:
    """Add the next frequency. False once the last is pi, or the table is full."""
    i = plant.count
    if i == 0:
        plant.w = LOWEST
        plant.step = 0.0
        plant.a_turn = 0.0
    elif plant.w >= PI or i == len(plant.re):
        return False
    z = plant.z
    while True:
        w = min(plant.w * (1.0 + plant.step), PI)
        unit(z, 0.5 * w)
        plant.d.re = 2.0 * z.im * z.im
        plant.d.im = 2.0 * z.im * z.re
        evaluate(z, plant.A, len(plant.A), plant.d)
        a_re = z.re
        a_im = z.im
        a_angle = angle(z)
        evaluate(z, plant.B, len(plant.B), plant.d)
        b_angle = angle(z)
        turned = abs(turn(plant.a_angle, a_angle)) + abs(turn(plant.b_angle, b_angle))
        if plant.w * plant.delay < plant.horizon:
            turned += (w - plant.w) * plant.delay * (2.0 / PI)
        if turned <= MOST_TURN or plant.step <= NARROWEST_STEP:
            break
        plant.step *= 0.6
    if i == 0:
        plant.step = WIDEST_STEP
    else:
        plant.a_turn += turn(plant.a_angle, a_angle)
    if turned < 0.6 * MOST_TURN:
        plant.step = min(plant.step * 1.5, WIDEST_STEP)
    plant.w = w
    plant.a_angle = a_angle
    plant.b_angle = b_angle
    plant.d_re[i] = plant.d.re
    plant.d_im[i] = plant.d.im
    divide(z, a_re, a_im)
    if w * plant.delay < plant.horizon:
        unit(plant.d, -w * plant.delay)
        multiply(z, plant.d.re, plant.d.im)
        plant.known = i + 1
    plant.re[i] = z.re
    plant.im[i] = z.im
    plant.doubt[i] = w
    plant.count = i + 1
    return True


def assess(plant: Response, pid: Pid, peak: float) -> None:
    """Find the margin, and the weight that keeps y over the set-point under `peak`.

    The loop is stable if the phase of its characteristic function, A d (1 + L), makes no net turn.
    """
    z = plant.z
    total = plant.a_turn - (1.0 if pid.ki != 0.0 else 0.0)
    nearest = 1.0
    last = 0.0
    pid.weight = 1.0
    for i in range(plant.count):
        open_loop(plant, pid, i)
        gain = size(z.re, z.im)
        if i == 0 or gain >= 1.0:
            beyond = min(max(gain, 1.0), 1.0 + WIDEST_STEP)
            pid.pace = 1.0 / (size(plant.d_re[i], plant.d_im[i]) * beyond)
        z.re += 1.0
        distance = z.re * z.re + z.im * z.im
        nearest = min(nearest, distance if i < plant.known or z.re > 0.0 else 0.0)
        now = angle(z)
        if i > 0:
            total += turn(last, now)
        last = now
        if i < plant.known and SLIGHT < gain < 1.0 / (SLIGHT * SLIGHT):
            # |weight kp + ki / d| <= peak |1 + L| / |P|, where 1 / d = 1/2 - j d.im / (2 d.re).
            divide(z, plant.re[i], plant.im[i])
            across = 0.5 * pid.ki * plant.d_im[i] / plant.d_re[i]
            room = peak * peak * (z.re * z.re + z.im * z.im) - across * across
            along = pid.weight * pid.kp + 0.5 * pid.ki
            if along * along > room and pid.weight >= 0.0 and pid.kp != 0.0:
                pid.weight = (sqrt(room) - 0.5 * abs(pid.ki)) / abs(pid.kp)
    pid.margin = sqrt(nearest) if abs(total) < 1.0 else 0.0


def open_loop(plant: Response, pid: Pid, i: int) -> None:
    """z = P (kp + ki / d + kd d / (1 + lag d)^2) at point i."""
    z = plant.z
    d_re = plant.d_re[i]
    d_im = plant.d_im[i]
    stage_re = 1.0 + pid.lag * d_re
    stage_im = pid.lag * d_im
    z.re = pid.kd * d_re
    z.im = pid.kd * d_im
    divide(z, stage_re * stage_re - stage_im * stage_im, 2.0 * stage_re * stage_im)
    z.re += pid.kp + 0.5 * pid.ki
    z.im -= 0.5 * pid.ki * d_im / d_re
    multiply(z, plant.re[i], plant.im[i])
    if i >= plant.known:
        z.re = -size(z.re, z.im)
        z.im = 0.0


def evaluate(z: Phasor, terms: "Vector", count: int, d: Phasor) -> None:
    z.re = 0.0
    z.im = 0.0
    for i in range(count - 1, -1, -1):
        if i < TERMS_IN_D:
            multiply(z, d.re, d.im)
        else:
            multiply(z, 1.0 - d.re, -d.im)
        z.re += terms[i]


def unit(z: Phasor, radians: float) -> None:
    """z = exp(j radians), by its series at a small angle that is then doubled."""
    doublings = 0
    while abs(radians) > 0.25:
        radians *= 0.5
        doublings += 1
    square = radians * radians
    z.re = 1.0 - square * (0.5 - square / 24.0)
    z.im = radians * (1.0 - square * (1.0 / 6.0 - square / 120.0))
    for _ in range(doublings):
        multiply(z, z.re, z.im)


def multiply(z: Phasor, re: float, im: float) -> None:
    product = z.re * re - z.im * im
    z.im = z.re * im + z.im * re
    z.re = product


def divide(z: Phasor, re: float, im: float) -> None:
    scale = 1.0 / (re * re + im * im + TINY)
    multiply(z, re * scale, -im * scale)


def size(re: float, im: float) -> float:
    """The magnitude, up to 8% too high, without a square root."""
    return max(abs(re), abs(im)) + 0.415 * min(abs(re), abs(im))


def angle(z: Phasor) -> float:
    """From -1 to 3. It is exact on the axes and rises with the true angle, which is enough."""
    share = z.im / (abs(z.re) + abs(z.im) + TINY)
    return share if z.re >= 0.0 else 2.0 - share


def turn(start: float, end: float) -> float:
    """From one angle to another, the short way round."""
    by = end - start
    return by - 4.0 if by > 2.0 else by + 4.0 if by < -2.0 else by


def sqrt(x: float) -> float:
    if not x > 0.0:
        return 0.0
    scale = 1.0
    while x > 4.0 and scale < 1e19:
        x *= 0.0625
        scale *= 4.0
    while x < 0.25:
        x *= 16.0
        scale *= 0.25
    root = 0.5 + 0.5 * x
    for _ in range(3):
        root = 0.5 * (root + x / root)
    return root * scale
