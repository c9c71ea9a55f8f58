"""The result in words, or as JSON."""

import textwrap
from pathlib import Path
from typing import Any

import numpy as np

from loopid.models.nonlinear import NonlinearModel
from loopid_tools.fit.outcome import Outcome
from loopid_tools.fit.snippet import micropython

JSON_VERSION = 1
METHOD_NAMES = {
    "oe": "ARX form, fitted for least free-run error",
    "arx": "ARX by least squares",
    "armax": "ARMAX by extended least squares",
    "tls": "ARX by total least squares",
    "narmax": "NARMAX; the figures below it are those of the best linear model",
}
LABEL_WIDTH, WIDTH = 15, 100
NO_BREAK = "\u00a0"


def printable(text: str) -> str:
    """The user's text, with anything that a terminal or a font would act on spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def as_text(outcome: Outcome, written: dict[str, Path]) -> str:
    found, signals, unit = outcome.found, outcome.signals, outcome.time_unit
    spacing = f", {signals.dt:.4g} s apart" if signals.timed else ", with no time column (see --dt)"
    sections = [
        [
            ("Log", f"{outcome.log}: {signals.rows:,} rows{spacing}"),
            ("Input", _legend("u", signals.inputs)),
            ("Output", _legend("y", signals.outputs)),
            *(("Note", note) for note in outcome.notes),
        ],
        [
            ("Free-run fit", f"{_percent(found.fit_free_run)} (on rows held out "
             f"{_percent([found.fit_held_out])}; one step ahead {_percent(found.fit_one_step)})"),
            ("Verdict", found.verdict.grade),
            *(("", f"{cause[0].upper()}{cause[1:]}.") for cause in found.verdict.causes),
        ],
        [*_model(outcome)],
        [*_response(outcome), ("PID", _pid(outcome, unit))],
        [(kind.capitalize() + " file", str(path)) for kind, path in written.items()],
    ]  # fmt: skip
    table = "\n\n".join("\n".join(_row(*row) for row in rows) for rows in sections if rows)
    return f"{table}\n\nOn the board:\n\n{micropython(outcome)}"


def _row(label: str, text: str) -> str:
    wrapped = textwrap.fill(
        NO_BREAK.join(map(printable, text.split(NO_BREAK))),
        WIDTH,
        initial_indent=label.ljust(LABEL_WIDTH),
        subsequent_indent=" " * LABEL_WIDTH,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return wrapped.replace(NO_BREAK, " ")


def symbols(letter: str, count: int) -> list[str]:
    return [letter] if count == 1 else [f"{letter}{i + 1}" for i in range(count)]


def _legend(letter: str, names: list[str]) -> str:
    return ", ".join(f"{s} = {n}" for s, n in zip(symbols(letter, len(names)), names, strict=True))


def _percent(fits: Any) -> str:
    return " and ".join(f"{fit:.1f}%" if fit > -1000 else "below -1000%" for fit in fits)


def _model(outcome: Outcome) -> list[tuple[str, str]]:
    found, linear = outcome.found, outcome.found.linear
    orders = f"na {linear.na}, nb {linear.nb}" + (f", nc {linear.nc}" if linear.nc else "")
    orders += f", delay {' and '.join(map(str, linear.delays))}: "
    heading = orders * (found.model is linear) + METHOD_NAMES[found.method]
    # Lines break only between terms.
    equations = found.model.equation(stderr=True).replace(" ", NO_BREAK)
    for sign in "+-":
        equations = equations.replace(f"{NO_BREAK}{sign}{NO_BREAK}", f" {sign}{NO_BREAK}")
    return [("Model", heading), *(("", equation) for equation in equations.splitlines())]


def _response(outcome: Outcome) -> list[tuple[str, str]]:
    signals, response, unit = outcome.signals, outcome.found.response, outcome.time_unit
    inputs, outputs = symbols("u", len(signals.inputs)), symbols("y", len(signals.outputs))
    rows: list[tuple[str, str]] = []
    for (i, j), gain in np.ndenumerate(response.gain):
        error = response.gain_stderr[i, j]
        text = f"{gain:.4g}" + (f" +/- {error:.2g}" if np.isfinite(error) else "")
        of_y = signals.output_units[i] or f"of {outputs[i]}"
        of_u = signals.input_units[j] or f"unit of {inputs[j]}"
        rate = f" per {unit.removesuffix('s') or unit}" if response.integrating else ""
        pair = f" ({inputs[j]} to {outputs[i]})" if response.gain.size > 1 else ""
        kind = "; the plant integrates" if response.integrating else ""
        rows.append(("" if rows else "Gain", f"{text} {of_y}{rate} per {of_u}{pair}{kind}"))
    lag = f"{response.time_constant:.4g} {unit}" if response.stable else "none: it is unstable"
    if response.period:
        lag += (
            f"; it rings with period {response.period:.4g} {unit}, damping {response.damping:.2g}"
        )
    dead_time = " and ".join(f"{time:.4g} {unit}" for time in response.dead_time)
    return [*rows, ("Time constant", lag), ("Dead time", dead_time)]


def _pid(outcome: Outcome, unit: str) -> str:
    if outcome.pid is None:
        return f"none suggested: {outcome.no_pid}"
    kp, ki, kd = outcome.pid
    return f"kp {kp:.4g}, ki {ki:.4g}, kd {kd:.4g} (parallel form, time in {unit})"


def as_json(outcome: Outcome, written: dict[str, Path]) -> dict[str, Any]:
    found, signals = outcome.found, outcome.signals
    model, linear, response = found.model, found.linear, found.response
    fields = {
        "version": JSON_VERSION,
        "rows": signals.rows,
        "inputs": signals.inputs,
        "outputs": signals.outputs,
        "time_unit": outcome.time_unit,
        "dt": found.record.dt,
        "decimate": found.decimate,
        "method": found.method,
        **{name: getattr(linear, name) for name in ("na", "nb", "nc", "delay")},
        **{name: getattr(linear, name) for name in linear.stderr._fields},
        "stderr": linear.stderr._asdict(),
        "equation": model.equation(),
        "fit_free_run": _one_or_many(found.fit_free_run),
        "fit_held_out": found.fit_held_out,
        "fit_one_step": _one_or_many(found.fit_one_step),
        "verdict": found.verdict.grade,
        "causes": found.verdict.causes,
        "feedback": found.loop.feedback,
        "gain": _one_or_many(response.gain),
        "gain_stderr": _one_or_many(response.gain_stderr),
        "integrating": response.integrating,
        "time_constant": response.time_constant,
        "period": response.period,
        "damping": response.damping,
        "dead_time": _one_or_many(response.dead_time),
        "pid": outcome.pid and dict(zip(("kp", "ki", "kd"), outcome.pid, strict=True)),
        "micropython": micropython(outcome),
        "notes": outcome.notes,
        "files": {kind: str(path) for kind, path in written.items()},
    }
    if isinstance(model, NonlinearModel):
        fields |= {"terms": model.terms, "theta": model.theta, "theta_stderr": model.stderr}
    return _plain(fields)


def _one_or_many(values: Any) -> Any:
    return np.ravel(values)[0] if np.size(values) == 1 else values


def _plain(value: Any) -> Any:
    """JSON has no infinity and no NaN, so those become null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value
