"""The demo's result as text."""

from loopid_tools.demo.record import Record, Sample
from loopid_tools.on_board.demo_loop import FIRST_STEP_TICKS, Oven

# For each quantity: its label, and its unit in ticks.
_LABELS = {
    "gain": ("gain (degrees for 1%)", 1.0),
    "time_constant": ("time constant (s)", Oven.dt),
    "dead_time": ("dead time (s)", Oven.dt),
}


def model_table(record: Record) -> str:
    lines = [_row("What ProcessModel learned", "true", "learned", "95% interval")]
    for name, estimate in record.model.items():
        label, unit = _LABELS[name]
        true, value, low, high = (f"{x * unit:.4g}" for x in (getattr(Oven, name), *estimate))
        lines.append(_row(label, true, value, f"{low} to {high}"))
    return "\n".join(lines)


def start_table(runs: dict[str, list[Sample]]) -> str:
    lines = [_row("From cold, tuning included", "settled (s)", "overshoot")]
    setpoint = Oven().setpoint(0)
    for name, samples in runs.items():
        first = [sample for sample in samples if sample.tick < FIRST_STEP_TICKS]
        outside = max(i for i, sample in enumerate(first) if abs(sample.y - setpoint) > Oven.band)
        settled = f"{first[outside + 1].tick * Oven.dt:.0f}" if first[outside + 1 :] else "never"
        overshoot = max(max(sample.y for sample in first) - setpoint, 0)
        lines.append(_row(name, settled, f"{overshoot:.1f}"))
    return "\n".join(lines)


def _row(label: str, *cells: str) -> str:
    return f"{label:28}" + "".join(f"{cell:>16}" for cell in cells)
