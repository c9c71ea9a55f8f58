"""Draws a recording: the signals, and below them how the model and the gains moved."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from loopid_tools.errors import CommandError
from loopid_tools.watch.quantities import GAINS
from loopid_tools.watch.recording import FIRST_LINE, SIGNALS, create_new

_SHADES = {"identifying": "gold", "holding": "lightblue", "failed": "tomato"}
_SIGNAL_PANELS = 2
_MOST_IN_LEGEND = 6
_LARGEST = 1e100  # beyond what float32s can give, and within what an axis can span
# A provisional model can be wild, and must not flatten the rest of its panel.
_SCALE_QUANTILES = (0.02, 0.98)


def draw(recording: Path) -> Path:
    """Writes a PNG beside the recording, and returns its path."""
    table = read_recording(recording)
    panels = [
        ("y", ["y", "setpoint"]),
        ("u", ["u"]),
        ("gain", ["gain"]),
        ("time (s)", ["time_constant", "dead_time"]),
        ("parameters", [name for name in table if re.fullmatch(r"theta\d+", name)]),
        ("PID gains", list(GAINS)),
    ]
    panels = [(label, names) for label, names in panels if names and set(names) <= set(table)]
    figure = Figure(figsize=(9, 1 + 1.5 * len(panels)), layout="constrained")
    heights = [2] + [1] * (len(panels) - 1)
    axes = figure.subplots(len(panels), sharex=True, height_ratios=heights)
    _shade_states(axes, table)
    for index, (ax, (label, names)) in enumerate(zip(axes, panels, strict=True)):
        for name in names:
            style = {"color": "black", "linestyle": "--"} if name == "setpoint" else {}
            last = table[name].iloc[-1]
            legend = name.replace("_", " ") + (f" {last:.4g}" if index >= _SIGNAL_PANELS else "")
            ax.plot(table["time"], table[name], linewidth=1, label=legend, **style)
        if index >= _SIGNAL_PANELS:
            _fit_scale(ax, table[names][table["state"] != "identifying"])
        if len(names) <= _MOST_IN_LEGEND:
            ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        ax.set_ylabel(label)
        ax.margins(x=0)
        ax.grid(alpha=0.3)
    axes[0].set_title(recording.name, parse_math=False)
    axes[-1].set_xlabel("time (s)")
    with create_new(recording.with_suffix(".png")) as file:
        figure.savefig(file, format="png", dpi=100)
    return Path(file.name)


def read_recording(path: Path) -> pd.DataFrame:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        if file.readline(100).rstrip(",\r\n") != FIRST_LINE:
            raise CommandError(f"{path} is not a recording: its first line is not {FIRST_LINE!r}")
        try:
            table = pd.read_csv(file, dtype={"state": "category"}, index_col=False)
            if missing := [name for name in SIGNALS if name not in table]:
                raise CommandError(f"{path} has no column {missing[0]!r}")
            table = table.astype({name: float for name in table if name != "state"})
        except (ValueError, OverflowError) as error:
            raise CommandError(f"{path} is damaged: {str(error).strip()}") from None
    if table.empty:
        raise CommandError(f"{path} has no rows")
    numbers = table.columns.drop("state", errors="ignore")
    table[numbers] = table[numbers].where(table[numbers].abs() <= _LARGEST)
    return table


def _shade_states(axes: Any, table: pd.DataFrame) -> None:
    time = table["time"].to_numpy()
    for state, colour in _SHADES.items():
        edges = np.flatnonzero(np.diff(table["state"] == state, prepend=False, append=False))
        starts, ends = time[edges[::2]], time[np.minimum(edges[1::2], len(time) - 1)]
        spans = list(zip(starts, ends - starts, strict=True))
        for ax in axes if spans else ():
            style = {"color": colour, "alpha": 0.25, "linewidth": 0}
            shade = ax.broken_barh(spans, (0, 1), transform=ax.get_xaxis_transform(), **style)
            shade.set_label(state if ax is axes[0] else None)


def _fit_scale(ax: Any, settled: pd.DataFrame) -> None:
    low, high = (
        settled.quantile(_SCALE_QUANTILES[0]).min(),
        settled.quantile(_SCALE_QUANTILES[1]).max(),
    )
    margin = 0.25 * max(high - low, 0.2 * abs(high), 0.2 * abs(low))
    if margin > 0:
        ax.set_ylim(low - margin, high + margin)
