"""The lines of MicroPython that start the device's model, and a PID, from a fitted one."""

import math
from typing import Any

import numpy as np

from loopid.models.nonlinear import NonlinearModel
from loopid.models.process import ProcessModel
from loopid.models.terms import parse_term
from loopid_tools.fit.outcome import Outcome

FILTER_IS_QUICKER_BY = 5  # than the plant
# The device refuses a row in which a term could pass 1e15; this leaves signals room to grow.
LARGEST_TERM = 1e12
# An input further than this many of its ranges from 0 has an origin that does not mean "off".
OFF_WITHIN = 100


def micropython(outcome: Outcome) -> str:
    model, signals = outcome.found.model, outcome.signals
    if isinstance(model, ProcessModel):
        kind, lines = "ProcessModel", _process(model)
    elif isinstance(model, NonlinearModel):
        kind, lines = "NARX", _nonlinear(outcome, model)
    else:
        kind = "ARMAX" if outcome.found.linear.nc else "ARX"
        lines = _linear(outcome, kind)
    # ascii() keeps whatever a name holds inside the comment.
    u, y = (", ".join(map(ascii, names)) for names in (signals.inputs, signals.outputs))
    when = f"Every {signals.dt:.4g} s" if signals.timed else "At the log's rate"
    return "\n".join(
        [
            f"from uloopid import {'PID, ' if outcome.pid else ''}{kind}",
            "",
            *lines,
            *_pid(outcome),
            f"# {when}: model.update(u, y), where u is {u} and y is {y}.",
        ]
    )


def _process(model: ProcessModel) -> list[str]:
    names = [
        "numerator",
        "denominator",
        "dead_time",
        *["friction"] * bool(model.friction),
        "offset",
    ]
    return ["model = ProcessModel()", *_start_from(model, names)]


def _linear(outcome: Outcome, kind: str) -> list[str]:
    model = outcome.found.linear
    orders = ", ".join(map(str, [model.na, model.nb, *[model.nc] * bool(model.nc)]))
    delay = list(model.delays) if model.inputs > 1 else model.delay
    return [
        f"model = {kind}({orders}, delay={delay}{_options(outcome)})",
        *_start_from(model, ["a", "b", "offset", *["c"] * bool(model.nc)]),
    ]


def _nonlinear(outcome: Outcome, model: NonlinearModel) -> list[str]:
    """Powers of raw counts would overflow float32, so those are scaled on their way in."""
    record, terms = outcome.found.record, list(map(parse_term, model.terms))
    u, y = (2.0 ** math.ceil(math.log2(np.abs(x).max() or 1)) for x in (record.u, record.y))
    build = f"({model.terms!r}{_options(outcome)})"
    if max(map(len, terms)) * math.log(max(u, y)) < math.log(LARGEST_TERM):
        return [f"model = NARX{build}", f"model.start_from({_literal(model.theta)})"]
    sizes = [math.prod(u if factor.signal == "u" else y for factor in term) for term in terms]
    scaled = f"u / {u:.17g}" if model.inputs == 1 else f"[each / {u:.17g} for each in u]"
    return [
        "class Scaled(NARX):  # its terms and theta are those of the scaled signals",
        "    def update(self, u, y):",
        f"        return super().update({scaled}, y / {y:.17g})",
        "",
        f"model = Scaled{build}",
        f"model.start_from({_literal(model.theta * sizes / y)})",
    ]


def _start_from(model: Any, names: list[str]) -> list[str]:
    return ["model.start_from(", *(f"    {n}={_literal(getattr(model, n))}," for n in names), ")"]


def _options(outcome: Outcome) -> str:
    found = outcome.found
    options = {"inputs": found.model.inputs, "outputs": found.model.outputs}
    options |= {"decimate": found.decimate, "prefilter": _prefilter(outcome)}
    return "".join(f", {name}={value}" for name, value in options.items() if value > 1)


def _prefilter(outcome: Outcome) -> int:
    """Without one, sensor noise would bias what the board goes on to learn. 0 for the default."""
    found, response = outcome.found, outcome.found.response
    if found.method != "oe" or not response.stable:
        return 0
    time = min(response.time_constant, (response.period or np.inf) / (2 * np.pi))
    ticks = round(min(time / outcome.signals.dt, outcome.signals.rows) / FILTER_IS_QUICKER_BY)
    return ticks if ticks > found.decimate else 0


def _pid(outcome: Outcome) -> list[str]:
    if outcome.pid is None:
        return []
    *gains, weight = outcome.pid
    u = np.append(outcome.signals.record.u, outcome.found.record.before)
    # The PID's safe output is the limit nearest 0, and must not be a heater's 20%.
    if np.abs(u).min() < OFF_WITHIN * np.ptp(u):
        u = np.append(u, 0.0)
    return [
        "# These limits only span the log's u: put in your actuator's. Off is the u nearest 0.",
        f"pid = PID({', '.join(f'{gain:.4g}' for gain in gains)}, dt={outcome.signals.dt:.6g}, "
        f"limits=({u.min():.12g}, {u.max():.12g}), setpoint_weight={weight:.2g})",
    ]


def _literal(values: Any) -> str:
    """Nine digits, which is all that a float32 keeps."""
    if np.ndim(values):
        return f"[{', '.join(map(_literal, values))}]"
    return f"{values + 0.0:.9g}"
