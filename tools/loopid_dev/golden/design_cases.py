"""The vector for the PID design, which has no rows: each check calls a function of the module."""

import numpy as np

from loopid.recursive import design
from loopid_golden.runner import END
from loopid_tools.verify import blocks, limits

# (a, b, delay), in binary fractions that any board reads exactly.
PLANTS = {
    "a lag": ([-0.8125], [0.1875], 1),
    "a resonance, delayed": ([-1.875, 0.9140625], [0.015625, 0.0234375], 9),
    "an integrator with a lag": ([-1.9375, 0.9375], [0.03125, 0.03125], 3),
    "an inverse response": ([-1.8125, 0.8203125], [-0.078125, 0.0859375], 1),
}
# Times the host's design: as it is, near the edge, far beyond it, and with the wrong sign.
FACTORS = (1, 2, 40, -1)


def vectors() -> dict[str, bytes]:
    parts = [blocks.start_block("design", "")]
    for a, b, delay in PLANTS.values():
        plant = f"{a},{b},{delay},1".replace(" ", "")
        # Rounded, so that the stored text does not hang on the optimiser's last digits.
        gains = [float(f"{gain:.2g}") for gain in design.design_pid(a, b, delay, 1)]
        ki = gains[1]
        parts.append(_check(f"m.design_pid({plant})[1]", ki, ki, limits.INTEGRAL_GAIN))
        for factor in FACTORS:
            kp, ki, kd = (float(f"{factor * gain:.3g}") for gain in gains)
            margin = design.stability_margin(a, b, delay, 1, (kp, ki, kd))
            call = f"m.stability_margin({plant},({kp},{ki},{kd}))"
            parts.append(_check(call, margin, 1, limits.MARGIN))
    return {"design_pid": b"".join([*parts, blocks.block(END)])}


def _check(expression: str, expected: float, scale: float, limit: float) -> bytes:
    return blocks.check_block(expression, np.array([expected]), scale, (limit, limit))
