"""What the benchmark measures."""

import re
from dataclasses import dataclass

from loopid_tools.board import program_text

WARM_UP = 64
FORGETTING = 0.99
NARX_TERMS = ["1", "y[t-1]", "y[t-2]", "u[t-1]", "u[t-2]", "u[t-1]^2", "u[t-1]*y[t-1]"]
BASELINES = {"lists": "TextbookRLS", "ulab": "UlabRLS"}


@dataclass(frozen=True)
class Case:
    """`make` is an expression for the board, and `signals` a name in on_board/bench_signals.py.

    It is compared with a textbook RLS of as many `parameters`, if it has any. `program` names the
    file in on_board/ that defines it, where the package does not.
    """

    name: str
    make: str
    signals: str
    parameters: int | None = None
    warm_up: int = WARM_UP
    program: str | None = None

    @property
    def needs(self) -> list[str]:
        """The package's names that it uses, among other words."""
        return re.findall(r"\w+", program_text(self.program) if self.program else self.make)


def baseline(kind: str, n: int) -> Case:
    make = f"{BASELINES[kind]}({n}, {FORGETTING})"
    return Case(f"RLS({n}) on {kind}", make, "regression", program=f"bench_{kind}")


def _ours(call: str, signals: str, parameters: int, window: int = 0) -> Case:
    return Case(call, f"uloopid.{call}", signals, parameters, WARM_UP + window)


CASES = (
    *(Case(f"RLS({n})", f"uloopid.RLS({n}, {FORGETTING})", "regression", n) for n in (2, 4, 8, 12)),
    *(_ours(f"FixedMemoryLS(4, {size})", "regression", 4, size) for size in (10, 50, 200, 1000)),
    _ours("FixedMemoryLS(8, 50)", "regression", 8, 50),
    _ours("NLMS(12)", "regression", 12),
    _ours("PolyFit(3)", "plant", 4),
    Case("ProcessModel", "uloopid.ProcessModel()", "steps", warm_up=2048),
    _ours("ARX(2, 2)", "plant", 5),
    _ours("ARX(2, 2, window=150)", "plant", 5, 150),
    _ours("ARMAX(2, 2, 2)", "plant", 7),
    Case("NARX(7 terms)", f"uloopid.NARX({NARX_TERMS})", "plant", len(NARX_TERMS)),
    Case("PID", "uloopid.PID(1.0, 5.0, 0.01, 0.01, (0, 1))", "ClosedLoop"),
    Case("SelfTuningPID", "uloopid.SelfTuningPID(0.01, (0, 1))", "ClosedLoop"),
    Case("Telemetry.send", "Reporter()", "plant", program="bench_telemetry"),
)
