"""The demo's result as text."""

from loopid_tools.demo.record import Parameters, Stage, Trial
from loopid_tools.on_board.demo_loop import DT

_PARAMETERS = ("gain", "time constant (s)", "a1", "a2", "sum of b", "mean delay (s)")


def parameter_table(stages: list[Stage]) -> str:
    columns = [["", *_PARAMETERS]]
    for stage in stages:
        columns.append(["true", *_cells(stage.true)])
        columns.append(["identified", *_cells(stage.identified)])
    heading = f"{'':18}{'first plant':>28}{'after the change':>28}"
    return "\n".join([heading, *_rows(columns)])


def tuning_table(stages: list[Stage]) -> str:
    columns = [["", "kp", "ki", "kd", "overshoot", "settling time (s)"]]
    for stage in stages:
        for label, trial in zip(("before", "after tuning"), stage.trials, strict=True):
            columns.append([label, *(f"{gain:.3g}" for gain in trial.gains), *_quality(trial)])
    return "\n".join(_rows(columns))


def _cells(model: Parameters | None) -> list[str]:
    if model is None:
        return ["none"] * len(_PARAMETERS)
    a1, a2 = [*model.a, 0.0][:2]
    # The tuner spreads a fractional delay over two b's, so compare their sum and their centre.
    total = sum(model.b)
    delay = model.delay + sum(lag * b for lag, b in enumerate(model.b)) / total
    return [
        f"{value:#.4g}"
        for value in (model.gain, model.time_constant * DT, a1, a2, total, delay * DT)
    ]


def _quality(trial: Trial) -> list[str]:
    ticks = trial.settling_ticks
    settling = (
        f"over {0.9 * len(trial.response) * DT:.0f}" if ticks is None else f"{ticks * DT:.1f}"
    )
    return [f"{trial.overshoot:.0%}", settling]


def _rows(columns: list[list[str]]) -> list[str]:
    return [
        f"{name:18}" + "".join(f"{cell:>14}" for cell in cells)
        for name, *cells in zip(*columns, strict=True)
    ]
