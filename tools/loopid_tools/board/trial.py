"""Tries compiled kernels on the board itself, before any program of the user's can import them."""

import math
import sys
import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import uloopid
from loopid_tools.board.connection import Board, BoardError
from loopid_tools.board.package import FORGET_PACKAGE, NAME
from loopid_tools.board.source import program_text
from loopid_tools.errors import CommandError
from loopid_tools.packing.package import INSTRUCTION_MEMORY

WATCHDOG_SECONDS = 8  # the most that an RP2040's can count
TRIAL_SECONDS = 20.0  # the longest takes about two on a Pico
BUTTON_SECONDS = 60.0

_START_WATCHDOG = """\
try:
 import machine
 feed_watchdog=machine.WDT(timeout={}).feed
except Exception:
 pass"""
# The folder's name keeps an ordinary import from finding it.
_IMPORT_FROM = """\
sys.path.insert(0,{0!r})
{1}=sys.modules[{1!r}]=__import__('__init__')
{1}.__path__=sys.path.pop(0)
del sys.modules['__init__']"""


@dataclass(frozen=True)
class Trial:
    """An expression for on_board/trial.py that gives numbers, and how far each may be off.

    They are `expected`, or else what the package's source gives on this computer.
    """

    expression: str
    tolerance: float = 1e-3  # float32 beside double
    expected: tuple[float, ...] = ()


_TERMS = ["1", "y[t-1]", "u[t-1]"]
_FIRST_LINE = b"~2dF0000000P0000000@0l3@000@T^"  # a sample of 1, 2 and 3
TRIALS = {
    "RLS": Trial("estimate(uloopid.RLS(3,0.95))"),
    "FixedMemoryLS": Trial("estimate(uloopid.FixedMemoryLS(3,12))"),
    "NLMS": Trial("estimate(uloopid.NLMS(3))"),
    "PolyFit": Trial("estimate(uloopid.PolyFit(1),True)"),
    "ARX": Trial("[identify(uloopid.ARX(1,1,window=w),100).gain for w in(None,40)]"),
    "ARMAX": Trial("[identify(uloopid.ARMAX(1,1,1),100).gain]"),
    "NARX": Trial(f"identify(uloopid.NARX({_TERMS}),100).theta[1:]"),
    "PID": Trial("[control(uloopid.PID(0.3,4,0.002,0.01,(0,1000)),20)]", 0.01),
    "ProcessModel": Trial(
        "(lambda m:[m.gain,m.time_constant])(identify(uloopid.ProcessModel(),300))", 0.02
    ),
    "SelfTuningPID": Trial("tune(uloopid.SelfTuningPID(0.01,(0,1000)))", 0.05, (1000, 2, 1)),
    "Telemetry": Trial("report(uloopid.Telemetry(0.01,baud=0))", 0, tuple(_FIRST_LINE)),
    "design": Trial("uloopid.design.design_pid([-0.9],[0.2],3,0.01)[:2]", 0.05),
}


class TrialFailed(CommandError):
    """The kernels must not run on this board. The message says why."""


def try_kernels(board: Board, folder: str, names: Collection[str], watchdog: bool) -> None:
    """Raises TrialFailed, with the board in hand again, unless those classes work in `folder`.

    A `watchdog` frees a board that hangs. Only a hard reset stops it, so one must follow at once.
    """
    run = _Run(board, folder, watchdog)
    try:
        for name in filter(TRIALS.__contains__, names):
            run.check(name)
        board.exec(f"{FORGET_PACKAGE}\n{NAME}=None")
    except TrialFailed:
        _regain(board, reset=watchdog)
        raise


class _Run:
    def __init__(self, board: Board, folder: str, watchdog: bool) -> None:
        self._board, self._folder, self._watchdog = board, folder, watchdog
        self._prepare()

    def check(self, name: str) -> None:
        trial = TRIALS[name]
        expected = trial.expected or _answer_here(trial)
        try:
            answer = self._answer(name)
        except BoardError as error:
            raise TrialFailed(f"compiled {name} failed on this board ({error.cause})") from None
        except TrialFailed:
            raise
        except CommandError:
            raise TrialFailed(f"compiled {name} made this board reset or hang") from None
        if answer is None:
            print(f"{name} was not tried: it needs more heap than this board has")
        elif len(answer) != len(expected) or not all(
            math.isclose(got, wanted, rel_tol=trial.tolerance)
            for got, wanted in zip(answer, expected, strict=True)
        ):
            raise TrialFailed(f"compiled {name} gave a wrong answer on this board")

    def _prepare(self) -> None:
        self._board.load("trial")
        if self._watchdog:
            self._board.exec(_START_WATCHDOG.format(1000 * WATCHDOG_SECONDS))

    def _answer(self, name: str) -> list[float] | None:
        """None where the heap is too small for it, which lists would not mend."""
        for _ in range(2):  # the second time alone
            try:
                self._board.exec(f"{FORGET_PACKAGE}\n{_IMPORT_FROM.format(self._folder, NAME)}")
                code = f"feed_watchdog()\nseed=1\nprint('answer',*{TRIALS[name].expression})"
                printed = self._board.exec(code, TRIAL_SECONDS)
                return list(map(float, printed.rpartition("answer")[2].split()))
            except ValueError:
                return []
            except BoardError as error:
                if not error.cause.startswith("MemoryError"):
                    raise
                cause = error.cause
            self._board.take_control()  # only a soft reset frees machine code
            self._prepare()
        if INSTRUCTION_MEMORY in cause:
            raise TrialFailed(f"compiled {name} does not fit this board's instruction memory")
        return None


def _answer_here(trial: Trial) -> list[float]:
    names: dict[str, Any] = {NAME: uloopid}
    exec(program_text("trial"), names)
    return list(eval(trial.expression, names))


def _regain(board: Board, reset: bool) -> None:
    """Machine code that hangs is deaf to Ctrl-C. With no watchdog, that takes the user's hand."""
    deadline = None
    while True:
        try:
            board.reconnect(reset)
            return
        except CommandError:
            if deadline is None:
                deadline = time.monotonic() + BUTTON_SECONDS
                print("The board does not answer: reset it, or replug it", file=sys.stderr)
            if time.monotonic() > deadline:
                raise CommandError(
                    "the board stopped answering while the compiled kernels were tried. No "
                    "program can import them. Reset it, and run `loopid flash --no-native`"
                ) from None
