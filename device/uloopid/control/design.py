"""PID gains from a model."""

from uloopid.control.nyquist import PI, TERMS_IN_D, Response
from uloopid.control.pid import sample_time
from uloopid.control.pid_search import ASSESSING, DONE, SPARE_DELAY, SWEEPING, Design, design_on
from uloopid.estimators.settings import whole

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from uloopid.control.pid import Gains

    Doubt = Callable[[float], float]

# Unless it is told the noise, u gets at most this many times as much as a slow wave in y needs.
_NOISE_GAIN = 20
_SLOW = 0.002  # radians a tick
_HORIZON = 6 * PI
_AT_ONCE = 1 << 20  # slices


def design_pid(a: "Sequence[float]", b: "Sequence[float]", delay: int, dt: float) -> "Gains":
    """(kp, ki, kd) for `PID`, from an ARX model of any order whose sample time is `dt`.

        kp, ki, kd = design_pid(model.a, model.b, delay=1, dt=0.01)

    The gains have the most integral action that leaves a gain margin near 3 and a set-point
    response that peaks under 1.1. Raises ValueError, with the reason, where no PID can.
    """
    return _design(_sweep(a, b, delay, SPARE_DELAY), dt, None, True)[0]


def design_weighted_pid(
    a: "Sequence[float]",
    b: "Sequence[float]",
    delay: int,
    dt: float,
    doubt: "Doubt | None" = None,
    noise_gain: "float | None" = None,
) -> "tuple[Gains, float]":
    """(gains, setpoint_weight) as `SelfTuningPID` designs them, for unstable plants too.

    `doubt(w)` is the model's relative error at w radians a sample; every plant within it keeps a
    margin of 0.5. `noise_gain` is the most rms u for each unit of white noise on y.
    """
    return _design(_sweep(a, b, delay, SPARE_DELAY, doubt), dt, noise_gain, False)


def stability_margin(
    a: "Sequence[float]", b: "Sequence[float]", delay: int, dt: float, gains: "Gains"
) -> float:
    """How near the Nyquist curve of this model under `PID` comes to -1; 0 for an unstable loop.

    That is 1 over the peak sensitivity. Above 0.5 is robust.
    """
    dt = sample_time(dt)
    design = _sweep(a, b, delay, 0)
    design.old.kp = float(gains[0])
    design.old.ki = gains[1] * dt
    design.old.kd = gains[2] / dt
    design_on(design, _AT_ONCE)
    return design.old.margin


def _design(
    design: Design, dt: float, noise_gain: "float | None", plain: bool
) -> "tuple[Gains, float]":
    dt = sample_time(dt)
    plant = design.plant
    design.plain = plain
    if noise_gain is None:
        noise_gain = _NOISE_GAIN / _gain_at(plant, _SLOW)
    design.noise_gain = float(noise_gain)
    while design.stage != DONE:
        design_on(design, _AT_ONCE)
    if design.score:
        return (design.best.kp, design.best.ki / dt, design.best.kd * dt), design.best.weight
    reason = "no PID controls this model with safe margins"
    if plant.a_turn < -1.5:
        reason += ": it is unstable, or has two integrators"
    raise ValueError(reason)


def _gain_at(plant: Response, w: float) -> float:
    """|P| at a low frequency, where w is its own sine."""
    i = 1
    while plant.d_im[i] < w:
        i += 1
    below, above = [(plant.re[k] ** 2 + plant.im[k] ** 2) ** 0.5 for k in (i - 1, i)]
    share = (w - plant.d_im[i - 1]) / (plant.d_im[i] - plant.d_im[i - 1])
    return below * (above / below) ** share


def _sweep(
    a: "Sequence[float]",
    b: "Sequence[float]",
    delay: int,
    spare_delay: float,
    doubt: "Doubt | None" = None,
) -> Design:
    delay = max(whole("delay", delay, 0, 10_000), 1)  # feedback cannot act within the tick
    total = sum(abs(c) for c in b)
    if not total + sum(abs(c) for c in a) < 1e30:
        raise ValueError("a and b must be finite")
    if not abs(sum(b)) > 1e-6 * total:
        raise ValueError("the input has no lasting effect on the output")
    points = 64
    while True:
        points *= 2
        design = Design(max(len(a) + 1, len(b)), points, _HORIZON)
        plant = design.plant
        plant.delay = float(delay + spare_delay)
        for i, c in enumerate(_in_d([1.0] + list(a))):
            plant.A[i] = c
        for i, c in enumerate(_in_d(b)):
            plant.B[i] = c
        design.stage = SWEEPING
        design_on(design, _AT_ONCE)
        if plant.count < points:
            break
    for i in range(plant.count):
        plant.doubt[i] = float(doubt(plant.doubt[i])) if doubt else 0.0
    design.stage = ASSESSING
    return design


def _in_d(coefficients: "Sequence[float]") -> "list[float]":
    """A polynomial in 1/z, with its lowest terms rewritten in d = 1 - 1/z.

    Near z = 1 a slow plant's coefficients cancel. Summed once, here, they cancel exactly.
    """
    rest = [float(c) for c in coefficients]
    low: list[float] = []
    while rest and len(low) < TERMS_IN_D:
        for i in range(1, len(rest)):
            rest[i] += rest[i - 1]
        total = rest.pop()
        low.append(total)
        rest = [c - total for c in rest]
    return low + rest
