"""The demo's picture: y and u of each run, and y again close to the set-point."""

from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from loopid_tools.demo.record import Sample
from loopid_tools.on_board.demo_loop import TICKS, Oven

_CLOSE = 8  # bands each side of the first set-point
# Ours, the relay, and the limit, which the relay follows at first.
_STYLES: list[dict[str, Any]] = [{"zorder": 3}, {"zorder": 2}, {"zorder": 4, "ls": ":", "lw": 3}]


def picture(runs: dict[str, list[Sample]], subtitle: str) -> bytes:
    """A PNG."""
    figure = Figure(figsize=(10, 7), layout="constrained")
    figure.suptitle(f"An oven from cold, with nothing known\n{subtitle}", parse_math=False)
    whole, close, drive = figure.subplots(3, sharex=True, height_ratios=(3, 2, 2))
    setpoints = [Oven().setpoint(tick) for tick in range(TICKS)]
    for axes in (whole, close):
        axes.plot(np.arange(TICKS) * Oven.dt, setpoints, "k--", linewidth=1, label="set-point")
    for (name, samples), style in zip(runs.items(), _STYLES, strict=True):
        ticks, y, u = np.array(samples).T
        for axes, signal in ((whole, y), (close, y), (drive, u)):
            axes.plot(ticks * Oven.dt, signal, label=name, **style)
    close.set_ylim(setpoints[0] - _CLOSE * Oven.band, setpoints[0] + _CLOSE * Oven.band)
    for axes, label in ((whole, "y (degrees)"), (close, "y, closer"), (drive, "u (%)")):
        axes.set_ylabel(label)
        axes.margins(x=0)
        axes.grid(alpha=0.3)
    whole.legend(loc="lower right", ncols=2)
    drive.set_xlabel("time (s)")
    png = BytesIO()
    figure.savefig(png, format="png", dpi=100)
    return png.getvalue()
