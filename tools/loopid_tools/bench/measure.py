"""Runs the cases on a board."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from loopid_tools.bench.cases import BASELINES, Case, baseline
from loopid_tools.board import Board, program_text
from loopid_tools.board.connection import BoardError
from loopid_tools.board.package import FORGET_PACKAGE, mount_package
from loopid_tools.errors import CommandError

CASE_SECONDS = 300.0  # the largest case on lists, on the slowest board


@dataclass(frozen=True)
class Cost:
    """Of one call. Times are in microseconds; the others are bytes, `heap` for code and state."""

    median: float
    mean: float
    worst: float
    allocated: int
    heap: int


@dataclass(frozen=True)
class Result:
    """`cost` is None where the heap is too small. `baselines` has those that ran, by kind."""

    name: str
    parameters: int | None
    cost: Cost | None
    baselines: dict[str, Cost]

    def speed_up(self, kind: str) -> float | None:
        """By the mean, which alone includes the collections that garbage brings."""
        if self.cost and kind in self.baselines:
            return self.baselines[kind].mean / self.cost.mean
        return None


@dataclass(frozen=True)
class Report:
    board: str
    path: str
    results: list[Result]


def measure(
    board: Board, cases: Sequence[Case], mounted: bool, on_start: Callable[[Case], object]
) -> Report:
    path = _path(board)
    kinds = [kind for kind in BASELINES if _can_load(board, baseline(kind, 1))]
    left_out = board.eval("getattr(uloopid,'_LEFT_OUT','')").split()
    cases = [case for case in cases if not set(case.needs) & set(left_out)]
    board.load("bench_timer")
    clock, ticks_per_us = board.eval("finest_clock()")

    @cache
    def cost_of(case: Case) -> Cost | None:
        # Loaded machine code is never freed, so only a restart gives each case the same heap.
        _restart(board, mounted and "uloopid" in _setup(case))
        try:
            *ticks, allocated, heap = _run(board, case, clock)
        except BoardError as error:
            if error.cause.startswith("MemoryError"):
                return None
            raise CommandError(f"while timing {case.name}, {error}") from None
        median, mean, worst = (count / ticks_per_us for count in ticks)
        return Cost(median, mean, worst, allocated, heap)

    results = []
    for case in cases:
        on_start(case)
        n = case.parameters
        others = {kind: cost for kind in kinds if n and (cost := cost_of(baseline(kind, n)))}
        results.append(Result(case.name, n, cost_of(case), others))
    return Report(str(board.info), path, results)


def _path(board: Board) -> str:
    try:
        board.exec("import uloopid")
    except BoardError as error:
        if not error.cause.startswith("ImportError"):
            raise
        raise CommandError(
            "the board does not have the package: run `loopid flash`, or add --mount"
        ) from None
    reason = board.eval("None if uloopid.NATIVE else uloopid.NATIVE_REASON")
    return "compiled kernels" if reason is None else f"lists ({reason})"


def _can_load(board: Board, case: Case) -> bool:
    try:
        board.exec(_setup(case))
    except BoardError as error:
        if not error.cause.startswith("ImportError"):
            raise
        return False
    return True


def _setup(case: Case) -> str:
    return program_text(case.program) if case.program else "import uloopid"


def _restart(board: Board, mount: bool) -> None:
    board.take_control()
    if mount:
        mount_package(board)
    board.exec(FORGET_PACKAGE)


def _run(board: Board, case: Case, clock: str) -> tuple[float, float, float, int, int]:
    board.load("bench_footprint")
    board.exec(_setup(case))
    board.exec(f"subject = {case.make}")
    heap = board.eval("heap_used(subject) - before")
    board.load("bench_signals")
    board.load("bench_timer")
    call = f"measure(time.{clock}, subject, {case.signals}, {case.warm_up})"
    median, mean, worst, allocated = board.eval(call, CASE_SECONDS)
    return median, mean, worst, allocated, heap
