"""The picture: measured against simulated, the step response, and what the errors still hold."""

import warnings
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from loopid.identify.record import standardised
from loopid.logs.log import Floats
from loopid_tools.fit.outcome import Outcome
from loopid_tools.fit.report import percent, printable, symbols

# Column names are the user's text, so a dollar sign in one is not mathematics.
STYLE = {
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.alpha": 0.3,
    "font.size": 9,
    "lines.linewidth": 1.2,
    "legend.framealpha": 0.8,
}
MEASURED, MODEL, INPUT = "#8a8f98", "#0b61c9", "#d9730d"
POINTS = 4000
LAGS = 25
NAME_LENGTH = 60


def save_picture(outcome: Outcome, path: Path) -> None:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw(outcome).savefig(path, dpi=100)


def draw(outcome: Outcome) -> Figure:
    outputs = len(outcome.signals.outputs)
    height = 5 + 2.6 * outputs
    figure = Figure(figsize=(10, height))
    # Fixed margins: a layout engine draws everything twice.
    grid = figure.add_gridspec(
        outputs + 2, 2, height_ratios=[2.2] * outputs + [0.9, 1.8],
        left=0.08, right=0.98, top=1 - 0.75 / height, bottom=0.55 / height, hspace=0.5, wspace=0.18,
    )  # fmt: skip
    figure.suptitle(f"{_short(outcome.log.name)}: a {outcome.verdict.grade} model", fontsize=12)
    *signals, drive = (figure.add_subplot(grid[row, :]) for row in range(outputs + 1))
    _signals(outcome, signals, drive)
    _step(outcome, figure.add_subplot(grid[-1, 0]))
    _correlation(outcome, figure.add_subplot(grid[-1, 1]))
    return figure


def _short(name: str) -> str:
    return printable(name)[:NAME_LENGTH]


def _with_unit(name: str, unit: str) -> str:
    return _short(name if unit in name else f"{name} ({unit})")


def _estimate(outcome: Outcome) -> tuple[Floats, Any, str, str]:
    """y as the verdict judged it, each output's misfit, and the names of those two."""
    found, (misfit, _, y) = outcome.found, outcome.found.forecast
    # The forecast of a very long log covers only a part of it.
    if (
        found.response.settles
        or found.misfit[0] < misfit
        or y is None
        or len(y) < len(found.record)
    ):
        return found.simulated, found.misfit, "free-run fit", "simulated from the input alone"
    ahead = f"predicted {outcome.horizon:.3g} {outcome.time_unit} ahead"
    return y[:, None], [misfit], "prediction fit", ahead


def _signals(outcome: Outcome, panels: list[Axes], drive: Axes) -> None:
    signals, record = outcome.signals, outcome.found.record
    time = np.arange(len(record)) * record.dt
    estimate, misfit, kind, label = _estimate(outcome)
    for i, axes in enumerate(panels):
        y = record.y[:, i]
        low, high = y.min() - np.ptp(y) / 2, y.max() + np.ptp(y) / 2
        run = np.clip(estimate[:, i], low, high)
        axes.plot(*_thinned(time, y), color=MEASURED, linewidth=2, label="measured")
        axes.plot(*_thinned(time, run), color=MODEL, label=label)
        name = _with_unit(signals.outputs[i], signals.output_units[i])
        axes.set_title(f"{name}: {kind} {percent(misfit[i])}")
    panels[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderpad=0)
    names = list(map(_with_unit, signals.inputs, signals.input_units))
    for u, symbol in zip(record.u.T, symbols("u", len(names)), strict=True):
        colour = INPUT if len(names) == 1 else None
        drive.plot(*_thinned(time, u), drawstyle="steps-post", color=colour, label=symbol)
    if len(names) > 1:
        drive.legend(loc="upper right", ncols=len(names))
    drive.set_title(", ".join(names))
    gaps = np.array(record.starts[1:]) * record.dt
    drive.set_xlabel(f"time ({outcome.time_unit})" + "; gaps closed at the dots" * bool(len(gaps)))
    for axes in [*panels, drive]:
        axes.vlines(gaps, 0, 1, "black", ":", linewidth=0.8, transform=axes.get_xaxis_transform())
        axes.set_xlim(time[0], time[-1])


def _thinned(time: Floats, values: Floats) -> tuple[Floats, Floats]:
    """The lowest and highest of each run of rows that would share a pixel."""
    if len(time) <= POINTS:
        return time, values
    starts = np.linspace(0, len(time), POINTS // 4, endpoint=False).astype(int)
    extremes = np.column_stack([np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)])
    return np.repeat(time[starts], 2), extremes.ravel()


def _step(outcome: Outcome, axes: Axes) -> None:
    found = outcome.found
    model, dt = found.linear, found.record.dt
    lags = found.response.time_constant, found.response.second_lag
    settling = min((5 if lags[0] > 0 else -2) * sum(lags) / dt, 2 * len(found.record))
    rows = int(abs(settling)) + model.max_lag + 10
    response = np.clip(model.step_response(rows), -1e100, 1e100).reshape(rows, model.outputs, -1)
    inputs, outputs = symbols("u", model.inputs), symbols("y", model.outputs)
    single = len(inputs) == len(outputs) == 1
    for i, j in np.ndindex(response.shape[1:]):
        line = _thinned(np.arange(rows) * dt, response[:, i, j])
        axes.plot(*line, color=MODEL if single else None, label=f"{inputs[j]} to {outputs[i]}")
    if not single:
        axes.legend(loc="lower right")
    axes.set_title("Response to a unit step" + " (linear model)" * (found.model is not model))
    axes.set_xlabel(f"time ({outcome.time_unit})")


def _correlation(outcome: Outcome, axes: Axes) -> None:
    """Of the errors that the method made small. A complete model leaves both within the band."""
    found, record = outcome.found, outcome.found.record
    free_run = found.method in ("process", "oe") and found.response.settles
    errors = record.y - (found.simulated if free_run else found.predicted)
    known = (np.abs(errors) < 1e100).all(axis=1)
    axes.set_title(f"Correlation of the {'free-run' if free_run else 'one-step'} error")
    axes.set_xlabel("lag (samples)")
    if known.sum() < 4:
        return
    errors, u = standardised(errors[known]), standardised(record.u[known])
    lags = np.arange(1, min(LAGS, len(errors) // 2) + 1)
    for other, colour, label in ((errors, MODEL, "with itself"), (u, INPUT, "with past input")):
        table = np.array([(errors[k:].T @ other[:-k]).ravel() / len(errors) for k in lags])
        strongest = table[np.arange(len(lags)), np.abs(table).argmax(axis=1)]
        axes.plot(lags, strongest, "o-", markersize=2.5, color=colour, label=label)
    bound = 1.96 / np.sqrt(len(errors))
    axes.axhspan(-bound, bound, color=MEASURED, alpha=0.25, linewidth=0, label="white noise, 95%")
    low, high = axes.get_ylim()
    axes.set_ylim(low, high + 0.3 * (high - low))
    axes.legend(loc="upper center", ncols=3, fontsize=8, columnspacing=1, handlelength=1.2)
