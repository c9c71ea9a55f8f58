"""The demo's picture: signals, estimates, and step responses before and after tuning."""

from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from loopid_tools.demo.record import Record, Stage
from loopid_tools.on_board.demo_loop import DT, TICKS_FOR_A_PLANT

_REFERENCE: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1}


def picture(record: Record, subtitle: str) -> bytes:
    """A PNG."""
    figure = Figure(figsize=(10, 8.5), layout="constrained")
    figure.suptitle(f"SelfTuningPID on a plant whose gain changes\n{subtitle}", parse_math=False)
    run, steps = figure.subfigures(2, height_ratios=(5, 2.2), squeeze=False).flat
    _draw_run(list(run.subplots(4, sharex=True, height_ratios=(2, 1, 1, 1))), record)
    titles = ("Step response: first plant", "Step response: after the change")
    labels = ("starting gains", "the first plant's gains")
    for index, axes in enumerate(steps.subplots(1, 2)):
        _draw_steps(axes, record.stages[index], titles[index], labels[index])
    png = BytesIO()
    figure.savefig(png, format="png", dpi=100)
    return png.getvalue()


def _draw_run(panels: list[Axes], record: Record) -> None:
    ticks, setpoint, y, u, gain, time_constant = np.array(record.samples).T
    time = ticks * DT
    true = [record.stages[int(tick) // TICKS_FOR_A_PLANT].true for tick in ticks]
    outputs, inputs, gains, lags = panels
    outputs.plot(time, y, label="y")
    outputs.plot(time, setpoint, label="set-point", **_REFERENCE)
    inputs.plot(time, u, color="C2", linewidth=1)
    for axes, estimate, truth in (
        (gains, gain, [plant.gain for plant in true]),
        (lags, time_constant * DT, [plant.time_constant * DT for plant in true]),
    ):
        axes.plot(time, estimate, color="C1", label="identified")
        axes.plot(time, truth, label="true", **_REFERENCE)
        axes.set_ylim(0, 1.6 * max(truth))  # a provisional model can be wild

    ends = [change.tick * DT for change in record.changes[1:]] + [time[-1]]
    spells = [
        (change.tick * DT, end)
        for change, end in zip(record.changes, ends, strict=True)
        if change.state == "identifying"
    ]
    for axes, name in zip(panels, ("y", "u", "gain", "time\nconstant (s)"), strict=True):
        for index, spell in enumerate(spells):
            label = "identifying" if axes is outputs and index == 0 else None
            axes.axvspan(*spell, color="gold", alpha=0.25, linewidth=0, label=label)
        label = "the gain changes" if axes is outputs else None
        axes.axvline(TICKS_FOR_A_PLANT * DT, color="C3", linewidth=1, label=label)
        axes.set_ylabel(name)
        axes.margins(x=0)
        axes.grid(alpha=0.3)
    outputs.legend(loc="lower right", ncols=4)
    gains.legend(loc="upper left", ncols=2)
    lags.set_xlabel("time (s)")


def _draw_steps(axes: Axes, stage: Stage, title: str, before: str) -> None:
    for trial, label, color in zip(stage.trials, (before, "tuned"), ("gray", "C0"), strict=True):
        axes.plot(np.arange(len(trial.response)) * DT, trial.response, color=color, label=label)
    axes.axhline(1, **_REFERENCE)
    axes.set(title=title, xlabel="time (s)")
    axes.margins(x=0)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
