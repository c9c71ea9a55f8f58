"""A process model's figures in the log's own units, each with its interval."""

import re
from typing import NamedTuple

import numpy as np

from loopid.models.process import ProcessModel

MOTION = re.compile(r"rpm|speed|vel|omega|pos|angle|theta|encoder|rad/s|deg/s", re.IGNORECASE)


class Figure(NamedTuple):
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.4g}"

    @property
    def interval(self) -> str:
        """With enough digits to tell its ends apart."""
        digits = next((n for n in (3, 4, 5) if f"{self.low:.{n}g}" != f"{self.high:.{n}g}"), 6)
        low, high = (float(f"{end:.{digits}g}") + 0.0 for end in (self.low, self.high))
        return f"{low:g} to {high:g}"


def figures(model: ProcessModel, dt: float) -> dict[str, Figure]:
    """Where the plant integrates, "gain" is that from u to y's rate."""
    rate = dt if model.integrators else 1.0
    scales = {
        "slope": dt**-model.integrators,
        "friction": 1.0,
        "kS": 1.0,
        "kV": rate,
        "kA": rate * dt,
    }
    scales |= dict.fromkeys(("time_constant", "second_lag", "dead_time"), dt)
    values = dict(zip(("kS", "kV", "kA"), model.feedforward(1.0), strict=True))
    return {
        name.replace("slope", "gain"): Figure(
            *scale * np.array([values.get(name, getattr(model, name, 0)), *model.interval(name)])
            + 0.0
        )
        for name, scale in scales.items()
    }


def is_motor(model: ProcessModel, output: str) -> bool:
    """Whether kS, kV and kA would mean anything to the reader."""
    reverses = model.friction_law.coulomb and not (model.direction or model.numerator[0])
    moves = MOTION.search(output) or reverses or model.integrators == 2
    return bool(moves) and not model.unstable
