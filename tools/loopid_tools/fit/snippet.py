"""The lines of MicroPython that start the device's estimator from a fitted model."""

from typing import Any

import numpy as np

from loopid.models.nonlinear import NonlinearModel
from loopid_tools.fit.outcome import Outcome

FILTER_IS_QUICKER_BY = 5  # than the plant


def micropython(outcome: Outcome) -> str:
    found, signals = outcome.found, outcome.signals
    model = found.model
    options = {"inputs": model.inputs, "outputs": model.outputs, "decimate": found.decimate}
    options["prefilter"] = _prefilter(outcome)
    settings = "".join(f", {name}={value}" for name, value in options.items() if value > 1)
    if isinstance(model, NonlinearModel):
        kind, shape, start = "NARX", repr(list(model.terms)), _literal(model.theta)
    else:
        linear = found.linear
        kind = "ARMAX" if linear.nc else "ARX"
        orders = [linear.na, linear.nb, *([linear.nc] if linear.nc else [])]
        delay = list(linear.delays) if linear.inputs > 1 else linear.delay
        shape = f"{', '.join(map(str, orders))}, delay={delay}"
        parts = ["a", "b", "offset", *(["c"] if linear.nc else [])]
        start = "".join(f"\n    {name}={_literal(getattr(linear, name))}," for name in parts) + "\n"
    lines = [
        f"from uloopid import {kind}{', PID' if outcome.pid else ''}",
        "",
        f"model = {kind}({shape}{settings})",
        f"model.start_from({start})",
    ]
    if outcome.pid:
        gains = ", ".join(f"{gain:.4g}" for gain in outcome.pid)
        limits = f"({found.record.u.min():.6g}, {found.record.u.max():.6g})"
        lines += [
            "# These limits are only the range of u in the log: put in your actuator's.",
            f"pid = PID({gains}, dt={signals.dt:.6g}, limits={limits})",
        ]
    # ascii() keeps whatever a name holds inside the comment.
    u, y = (", ".join(map(ascii, names)) for names in (signals.inputs, signals.outputs))
    when = f"Every {signals.dt:.4g} s" if signals.timed else "At the log's rate"
    return "\n".join([*lines, f"# {when}: model.update(u, y), where u is {u} and y is {y}."])


def _prefilter(outcome: Outcome) -> int:
    """Without one, sensor noise would bias what the board goes on to learn. 0 for the default."""
    found, response = outcome.found, outcome.found.response
    if found.method != "oe" or not response.stable:
        return 0
    time = min(response.time_constant, (response.period or np.inf) / (2 * np.pi))
    ticks = round(min(time / outcome.signals.dt, outcome.signals.rows) / FILTER_IS_QUICKER_BY)
    return ticks if ticks > found.decimate else 0


def _literal(values: Any) -> str:
    """Nine digits, which is all that a float32 keeps."""
    if np.ndim(values):
        return f"[{', '.join(map(_literal, values))}]"
    return f"{values:.9g}"
