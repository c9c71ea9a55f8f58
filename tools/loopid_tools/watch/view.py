"""The live view in the terminal."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from loopid_tools.watch.decoder import Status
from loopid_tools.watch.quantities import GAINS, quantities
from loopid_tools.watch.session import Run, Session

_BARS = "▁▂▃▄▅▆▇█"
_STATE_STYLES = {"tuned": "green", "ready": "green", "holding": "cyan", "failed": "red"}
_QUIET_SECONDS = 3.0
_LINE_EVERY_SECONDS = 5.0
_LABELS_WIDTH = 24
_RESPONSE = "gain {gain:.4g}   time constant {time_constant:.3g} s   dead time {dead_time:.3g} s"


@contextmanager
def showing(session: Session) -> Iterator[Callable[[bytes], bool]]:
    """Shows the session for the length of the block. Feed the session through the result."""
    console = Console()
    if not console.is_terminal:
        yield _LinePrinter(session)
        return
    # Drawn from rich's own thread, so that a slow terminal cannot hold up the recording.
    with Live(console=console, get_renderable=lambda: render(session, console.width)):
        yield session.feed


def render(session: Session, width: int) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    table.add_column()
    for index, (label, run) in enumerate(_current(session)):
        if index:
            table.add_row()
        if label:
            table.add_row("name", Text(label, "bold"))
        for row in _rows(session, run, max(width - _LABELS_WIDTH, 10)):
            table.add_row(*row)
    for i, line in enumerate(list(session.printed)):
        table.add_row("" if i else "printed", Text(line, "dim", no_wrap=True, overflow="ellipsis"))
    if silence := _silence(session):
        table.add_row("", Text(silence, "yellow"))
    return table


def _current(session: Session) -> list[tuple[str, Run]]:
    """The loops that ran until the last was heard, each with its label. A lone one needs none."""
    runs = sorted(session.runs.copy().items())
    latest = max((run.heard_at for _, run in runs), default=0.0)
    runs = [(number, run) for number, run in runs if not _quiet(run, latest)]
    return [
        ((run.status and run.status.name) or f"loop {number + 1}" * (len(runs) > 1), run)
        for number, run in runs
    ]


def _rows(session: Session, run: Run, columns: int) -> Iterator[tuple[str, Text]]:
    status, recording, recent = run.status, run.recording, list(run.recent)
    if status:
        style = _STATE_STYLES.get(status.state, "yellow")
        yield "state", Text.assemble((status.state, f"bold {style}"), "  ", status.reason)
    if recent:
        _, setpoint, u, y, _ = zip(*recent, strict=True)
        for name, values, scale in (
            ("setpoint", setpoint, setpoint + y),
            ("y", y, setpoint + y),
            ("u", u, u),
        ):
            bars = _sparkline(values, scale, columns)
            yield name, Text.assemble(f"{values[-1]:<11.6g} ", (bars, "blue"))
    for label, text in _describe(status) if status else ():
        yield label, Text(text)
    if status and recording:
        yield "loop", Text(_progress(session, run, status))
        yield "recording", Text(f"{recording.path}   {recording.rows:,} rows")


class _LinePrinter:
    """For a pipe or a log: a line a loop when a state changes, and otherwise every few seconds."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._states: list[str] = []
        self._printed_at = time.monotonic()

    def __call__(self, data: bytes) -> bool:
        ended = self._session.feed(data)
        loops = [(label, run, run.status) for label, run in _current(self._session) if run.status]
        states = [": ".join(filter(None, (status.state, status.reason))) for *_, status in loops]
        if states == self._states and time.monotonic() < self._printed_at + _LINE_EVERY_SECONDS:
            return ended
        self._states, self._printed_at = states, time.monotonic()
        if silence := _silence(self._session):
            print(silence, flush=True)
            return ended
        for (label, run, status), state in zip(loops, states, strict=True):
            figures = [text for kind, text in _describe(status) if kind in ("plant", "PID")]
            words = [label, _progress(self._session, run, status), state, *figures]
            print(*filter(None, words), sep="   ", flush=True)
        return ended


def _describe(status: Status) -> Iterator[tuple[str, str]]:
    values = quantities(status)
    if abs(values.get("gain", 0)) > 0:  # 0 or NaN is no model
        friction = f"   friction {values['friction']:.4g}" if values.get("friction") else ""
        yield "plant", _RESPONSE.format_map(values) + friction
    for group in ("a", "b", "c", "theta", "offset"):
        if group in status.groups:
            yield group, "  ".join(f"{value:.5g}" for value in status.groups[group])
    if "gains" in status.groups:
        yield "PID", "   ".join(f"{name} {values[name]:.4g}" for name in GAINS if name in values)


def _progress(session: Session, run: Run, status: Status) -> str:
    seconds = (run.tick or 0) * status.period_us / 1e6
    parts = [f"{seconds:.1f} s at {1e6 / status.period_us:.4g} Hz"]
    for count, what in (
        (status.overruns, "overruns"),
        (run.missed, "ticks not received"),
        (session.decoder.damaged, "damaged lines"),
    ):
        if count:
            parts.append(f"{count:,} {what}")
    return "   ".join(parts)


def _quiet(run: Run, now: float) -> bool:
    period = run.status.period_us / 1e6 if run.status else 0
    return now - run.heard_at >= _QUIET_SECONDS + 2 * period


def _silence(session: Session) -> str:
    now, runs = time.monotonic(), list(session.runs.values())
    if now < session.started_at + _QUIET_SECONDS or not all(_quiet(run, now) for run in runs):
        return ""
    if not runs:
        return "No telemetry yet. Start the loop from main.py, then reset the board."
    quiet = now - max(run.heard_at for run in runs)
    return f"No telemetry for {quiet:.0f} s: the loop may have stopped."


def _sparkline(values: Sequence[float], scale: Sequence[float], columns: int) -> str:
    finite = [value for value in scale if math.isfinite(value)] or [0.0]
    low, span = min(finite), max(finite) - min(finite) or 1.0
    stride = -(-len(values) // columns)
    shown = values[(len(values) - 1) % stride :: stride]
    return "".join(
        _BARS[round((value - low) / span * (len(_BARS) - 1))] if math.isfinite(value) else " "
        for value in shown
    )
