"""The result in words, or as JSON."""

import textwrap
from pathlib import Path
from typing import Any

import numpy as np

from loopid.models.nonlinear import NonlinearModel
from loopid.models.process import ProcessModel
from loopid_tools.fit.outcome import Outcome
from loopid_tools.fit.quantities import figures, is_motor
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
    signals, unit = outcome.signals, outcome.time_unit
    spacing = f", {signals.dt:.4g} s apart" if signals.timed else ", with no time column (see --dt)"
    sections = [
        [
            ("Log", f"{outcome.log}: {signals.rows:,} rows{spacing}"),
            ("Input", _legend("u", signals.inputs)),
            ("Output", _legend("y", signals.outputs)),
            *(("Note", note) for note in outcome.notes),
        ],
        [
            *_fits(outcome),
            ("Verdict", outcome.verdict.grade),
            *(("", f"{cause[0].upper()}{cause[1:]}.") for cause in outcome.verdict.causes),
        ],
        [*_model(outcome), *_response(outcome)],
        [("PID", _pid(outcome, unit))],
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


def _fit(misfit: Any) -> Any:
    return 100 * (1 - misfit)


def percent(misfits: Any) -> str:
    fits = _fit(np.ravel(misfits))
    return " and ".join(f"{fit:.1f}%" if fit > -1000 else "below -1000%" for fit in fits)


def _fits(outcome: Outcome) -> list[tuple[str, str]]:
    """A plant that never settles is judged over a horizon, unless its free run is as good."""
    found, rows = outcome.found, []
    predicts = found.forecast.misfit < found.misfit.max()
    if found.response.settles or not predicts:
        others = f"on rows held out {percent(found.held_out_misfit)}"
        others += f"; one step ahead {percent(found.one_step_misfit)}"
        rows.append(("Free-run fit", f"{percent(found.misfit)} ({others})"))
    if predicts and (not rows or outcome.verdict.causes):
        ahead = f"{outcome.horizon:.3g} {outcome.time_unit} ahead"
        rows.append(("Prediction", f"a fit of {percent(found.forecast.misfit)}, {ahead}"))
    return rows


def _model(outcome: Outcome) -> list[tuple[str, str]]:
    found, linear = outcome.found, outcome.found.linear
    if isinstance(linear, ProcessModel):
        return [("Model", f"{_shape(linear, found.response.period)}; intervals are at 95%")]
    orders = f"na {linear.na}, nb {linear.nb}" + (f", nc {linear.nc}" if linear.nc else "")
    orders += f", delay {' and '.join(map(str, linear.delays))}: "
    heading = orders * (found.model is linear) + METHOD_NAMES[found.method]
    # Lines break only between terms.
    equations = found.model.equation(stderr=True).replace(" ", NO_BREAK)
    for sign in "+-":
        equations = equations.replace(f"{NO_BREAK}{sign}{NO_BREAK}", f" {sign}{NO_BREAK}")
    return [("Model", heading), *(("", equation) for equation in equations.splitlines())]


def _shape(model: ProcessModel, period: float | None) -> str:
    parts = [("an integrator", "two integrators")[model.integrators - 1]] * bool(model.integrators)
    if model.unstable:
        parts.append("an unstable pole")
    elif model.rates:
        lags = "two lags" if model.second_lag else "one lag"
        pair = "a resonance" if period else "a well-damped pair of poles"
        parts.append(pair if model.rates[0].imag else lags)
    for part, present in (
        ("a zero", model.numerator[0]),
        ("dead time", model.dead_time),
        ("friction", model.friction),
    ):
        parts += [part] * bool(present)
    return ", ".join(parts)


def _response(outcome: Outcome) -> list[tuple[str, str]]:
    found, signals, unit = outcome.found, outcome.signals, outcome.time_unit
    response, model = found.response, found.linear
    known = figures(model, found.record.dt) if isinstance(model, ProcessModel) else {}
    inputs, outputs = symbols("u", len(signals.inputs)), symbols("y", len(signals.outputs))

    def within(name: str) -> str:
        return f" ({known[name].interval})" if known else ""

    rows: list[tuple[str, str]] = []
    for (i, j), gain in np.ndenumerate(response.gain):
        error = response.gain_stderr[i, j]
        text = f"{gain:.4g}" + (f" +/- {error:.2g}" if np.isfinite(error) and not known else "")
        of_y = signals.output_units[i] or f"of {outputs[i]}"
        of_u = signals.input_units[j] or f"unit of {inputs[j]}"
        rate = f" per {unit.removesuffix('s') or unit}" * response.integrators
        pair = f" ({inputs[j]} to {outputs[i]})" if response.gain.size > 1 else within("gain")
        kind = "; the plant integrates" if response.integrators else ""
        rows.append(("" if rows else "Gain", f"{text} {of_y}{rate} per {of_u}{pair}{kind}"))
    lag = f"{response.time_constant:.4g} {unit}{within('time_constant')}"
    if not response.stable:
        lag = (
            f"none: the plant is unstable, and grows e-fold in {-response.time_constant:.4g} {unit}"
        )
    if response.period:
        lag += (
            f"; it rings with period {response.period:.4g} {unit}, damping {response.damping:.2g}"
        )
    rows += [("Time constant", lag)] * bool(response.time_constant or not known)
    if response.second_lag:
        rows.append(("Second lag", f"{response.second_lag:.4g} {unit}{within('second_lag')}"))
    dead_time = " and ".join(f"{time:.4g} {unit}" for time in response.dead_time)
    rows.append(("Dead time", dead_time + within("dead_time")))
    if isinstance(model, ProcessModel):
        (b1, b0), of_u = model.numerator, signals.input_units[0] or "of u"
        rows += [("Zero", f"a lead of {b1 / b0 * response.dt:.4g} {unit}")] * bool(b1)
        rows += [("Friction", f"{known['friction']} {of_u}{within('friction')}")] * bool(
            model.friction
        )
        if is_motor(model, f"{signals.outputs[0]} {signals.output_units[0]}"):
            parts = (
                f"{k} {known[k]}{within(k)}".replace(" ", NO_BREAK) for k in ("kS", "kV", "kA")
            )
            rows.append(("Feed-forward", ", ".join(parts)))
    return rows


def _pid(outcome: Outcome, unit: str) -> str:
    if outcome.pid is None:
        return f"none suggested: {outcome.no_pid}"
    kp, ki, kd, weight = outcome.pid
    gains = f"kp {kp:.4g}, ki {ki:.4g}, kd {kd:.4g}"
    return f"{gains}, set-point weight {weight:.2g} (parallel form, time in {unit})"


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
        "fit_free_run": _one_or_many(_fit(found.misfit)),
        "fit_held_out": _fit(found.held_out_misfit),
        "fit_one_step": _one_or_many(_fit(found.one_step_misfit)),
        "fit_horizon": _fit(found.forecast.misfit),
        "horizon": outcome.horizon,
        "verdict": outcome.verdict.grade,
        "causes": outcome.verdict.causes,
        "feedback": found.loop.feedback,
        "gain": _one_or_many(response.gain),
        "gain_stderr": _one_or_many(response.gain_stderr),
        "integrating": bool(response.integrators),
        "integrators": response.integrators,
        "unstable": not response.stable,
        "time_constant": response.time_constant if response.stable else None,
        "period": response.period,
        "damping": response.damping,
        "dead_time": _one_or_many(response.dead_time),
        "pid": outcome.pid and dict(zip(("kp", "ki", "kd"), outcome.pid[:3], strict=True)),
        "setpoint_weight": outcome.pid and outcome.pid.setpoint_weight,
        "micropython": micropython(outcome),
        "notes": outcome.notes,
        "files": {kind: str(path) for kind, path in written.items()},
    }
    if isinstance(model, NonlinearModel):
        fields |= {"terms": model.terms, "theta": model.theta, "theta_stderr": model.stderr}
    if isinstance(model, ProcessModel):
        known = figures(model, found.record.dt)
        fields |= {name: figure.value for name, figure in known.items() if name not in fields}
        fields["intervals"] = {name: figure[1:] for name, figure in known.items()}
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
