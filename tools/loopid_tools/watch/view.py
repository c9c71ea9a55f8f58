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
from loopid_tools.watch.session import Session

_BARS = "▁▂▃▄▅▆▇█"
_STATE_STYLES = {"tuned": "green", "ready": "green", "holding": "cyan", "failed": "red"}
_QUIET_SECONDS = 3.0
_LINE_EVERY_SECONDS = 5.0
_LABELS_WIDTH = 24
_RESPONSE = "gain {gain:.4g}   time constant {time_constant:.3g} s   dead time {dead_time:.3g} s"


@contextmanager
def showing(session: Session) -> Iterator[Callable[[], None]]:
    """Shows the session for the length of the block. Call the result after each read."""
    console = Console()
    if not console.is_terminal:
        yield _LinePrinter(session)
        return
    # Drawn from rich's own thread, so that a slow terminal cannot hold up the recording.
    with Live(console=console, get_renderable=lambda: render(session, console.width)):
        yield lambda: None


def render(session: Session, width: int) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    table.add_column()
    status, recording, recent = session.status, session.recording, list(session.recent)
    if status:
        style = _STATE_STYLES.get(status.state, "yellow")
        table.add_row("state", Text.assemble((status.state, f"bold {style}"), "  ", status.reason))
    if recent:
        columns = max(width - _LABELS_WIDTH, 10)
        _, setpoint, u, y = zip(*recent, strict=True)
        for name, values, scale in (
            ("setpoint", setpoint, setpoint + y),
            ("y", y, setpoint + y),
            ("u", u, u),
        ):
            bars = _sparkline(values, scale, columns)
            table.add_row(name, Text.assemble(f"{values[-1]:<11.6g} ", (bars, "blue")))
    for label, text in _describe(status) if status else ():
        table.add_row(label, Text(text))
    if status and recording:
        table.add_row("loop", Text(_progress(session, status)))
        table.add_row("recording", Text(f"{recording.path}   {recording.rows:,} rows"))
    for i, line in enumerate(list(session.printed)):
        table.add_row("" if i else "printed", Text(line, "dim", no_wrap=True, overflow="ellipsis"))
    if silence := _silence(session):
        table.add_row("", Text(silence, "yellow"))
    return table


class _LinePrinter:
    """For a pipe or a log: a line when the state changes, and otherwise every few seconds."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._state: str | None = None
        self._printed_at = time.monotonic()

    def __call__(self) -> None:
        session, status = self._session, self._session.status
        state = ": ".join(filter(None, (status.state, status.reason))) if status else None
        if state == self._state and time.monotonic() < self._printed_at + _LINE_EVERY_SECONDS:
            return
        self._state, self._printed_at = state, time.monotonic()
        if silence := _silence(session):
            print(silence, flush=True)
        elif status:
            figures = [text for label, text in _describe(status) if label in ("plant", "PID")]
            print(_progress(session, status), state, *figures, sep="   ", flush=True)


def _describe(status: Status) -> Iterator[tuple[str, str]]:
    values = quantities(status)
    if "gain" in values:
        yield "plant", _RESPONSE.format_map(values)
    for group in ("a", "b", "c", "theta", "offset"):
        if group in status.groups:
            yield group, "  ".join(f"{value:.5g}" for value in status.groups[group])
    if "gains" in status.groups:
        yield "PID", "   ".join(f"{name} {values[name]:.4g}" for name in GAINS if name in values)


def _progress(session: Session, status: Status) -> str:
    seconds = (session.tick or 0) * status.period_us / 1e6
    parts = [f"{seconds:.1f} s at {1e6 / status.period_us:.4g} Hz"]
    for count, what in (
        (status.overruns, "overruns"),
        (session.missed, "ticks not received"),
        (session.decoder.damaged, "damaged lines"),
    ):
        if count:
            parts.append(f"{count:,} {what}")
    return "   ".join(parts)


def _silence(session: Session) -> str:
    quiet = time.monotonic() - session.heard_at
    status = session.status
    if quiet < _QUIET_SECONDS + (2 * status.period_us / 1e6 if status else 0):
        return ""
    if session.tick is None:
        return "No telemetry yet. Start the loop from main.py, then reset the board."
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
