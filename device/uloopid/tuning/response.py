"""Frequency responses, and the stability margin of a loop.

Frequencies are in radians a tick. Everything is written in d = 1 - 1/z, which keeps its digits at
the low frequencies where a slow plant lives. Generators here yield between short stretches of work.
"""

from math import atan2, pi, sin

from uloopid.control.pid import filter_time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator

    from uloopid.control.pid import Gains

    # For each frequency, rising: d, and the plant's response there. A float is a size alone.
    Response = list[tuple[complex, complex | float]]

LOWEST = 1e-6
_WIDEST_STEP = 0.45  # as a fraction of the frequency
_NARROWEST_STEP = 1e-4
_MOST_TURN = 0.3  # radians between neighbours, so that no resonance hides between them
# Frequencies that are worked through between two yields.
STRETCH = 6


def difference(w: float) -> complex:
    return complex(2 * sin(w / 2) ** 2, sin(w))


def angle(value: complex) -> float:
    return atan2(value.imag, value.real)


def sweep(
    plant: "Callable[[float], complex]", trusted: float = pi
) -> "Generator[None, None, Response]":
    """The response at frequencies that crowd together where its phase turns fast.

    Above the frequency `trusted` the phase is dropped, and the worst one is assumed.
    """
    w = LOWEST
    last = plant(w)
    response: Response = [(difference(w), last)]
    step = _WIDEST_STEP
    while w < pi:
        yield
        trial = min(w * (1 + step), pi)
        value = plant(trial)
        turn = abs(angle(value / last)) if last else 0.0
        if turn > _MOST_TURN and step > _NARROWEST_STEP:
            step *= 0.6
            continue
        if turn < _MOST_TURN / 2:
            step = min(step * 1.5, _WIDEST_STEP)
        w, last = trial, value
        response.append((difference(w), abs(value) if w > trusted else value))
    return response


def controller(gains: "Gains") -> "Callable[[complex], complex]":
    """The response of kernels/pid.py to y, with the sign dropped, for gains per tick."""
    kp, ki, kd = gains
    lag = filter_time(kp, ki, kd)

    def at(d: complex) -> complex:
        stage = d * lag + 1
        return d * kd / (stage * stage) + ki / d + kp

    return at


def open_loop(plant: "complex | float", pid: complex) -> complex:
    return complex(-plant * abs(pid)) if isinstance(plant, float) else plant * pid


def margin(response: "Response", gains: "Gains") -> "Generator[None, None, float]":
    """How near the loop's Nyquist curve comes to -1, or 0 for an unstable loop.

    The plant must have no pole outside the unit circle.
    """
    pid = controller(gains)
    nearest = 1.0
    phase = 0.0
    last = 1j**3
    for i, (d, plant) in enumerate(response):
        if i % STRETCH == 0:
            yield
        distance = open_loop(plant, pid(d)) + 1
        if not distance or (distance.real < 0 and isinstance(plant, float)):
            return 0.0
        nearest = min(nearest, abs(distance))
        phase += angle(distance / last)
        last = distance
    # The curve of a stable loop comes in from below, and ends with no turn around -1.
    d, plant = response[0]
    pushes_back = (plant.real - plant.imag) * (gains[1] or gains[0]) > 0
    return nearest if pushes_back and abs(phase - pi / 2) < pi else 0.0
