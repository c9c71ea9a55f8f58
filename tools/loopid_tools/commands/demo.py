"""`loopid demo`: flash, verify, and learn and control a plant on the board, with a plot."""

import argparse
from pathlib import Path

from loopid_tools import programs
from loopid_tools.board import VIRTUAL, add_board_arguments, open_board
from loopid_tools.board.flash import flash
from loopid_tools.demo.record import Record, full_drive_run, relay_run
from loopid_tools.demo.table import model_table, start_table
from loopid_tools.errors import CommandError
from loopid_tools.on_board import demo_loop

LOOP_SECONDS = 600  # on lists, on a slow board
_LOOP_HEADING = "\n3. Learn a simulated oven and control it, from cold"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_board_arguments(parser, default_port=VIRTUAL)


def run(args: argparse.Namespace) -> int:
    record = Record()
    if args.port == VIRTUAL and not programs.HAS_UNIX_PORT:
        where = _run_here(record)
    else:
        where = _run_on_board(args, record)
    if not record.model or record.changes[-1].state != "tuned":
        raise CommandError("the loop did not end tuned, with a ready model")
    runs = {
        "SelfTuningPID": record.samples,
        "relay autotuning": relay_run(),
        "the limit: full drive": full_drive_run(),
    }
    kp, ki, kd = record.gains
    print(f"\n{model_table(record)}\n\n{start_table(runs)}\n")
    print(f"The gains are kp {kp:.3g}, ki {ki:.3g} and kd {kd:.3g}.")

    from loopid_tools.demo.picture import picture

    print(f"Wrote {_save(picture(runs, where))}")
    return 0


def _run_on_board(args: argparse.Namespace, record: Record) -> str:
    from loopid_tools.verify import verify_board

    with open_board(args) as board:
        print("\n1. Flash")
        flash(board, first=["SelfTuningPID"])
        print("\n2. Verify")
        _require(verify_board(board))
        print(_LOOP_HEADING)
        board.take_control()  # the loop gets the whole heap
        board.load("demo_loop")
        board.exec("demo()", LOOP_SECONDS, lambda line: _follow(record, line))
        name = "the virtual board" if args.port == VIRTUAL else board.info.name
        return f"MicroPython {board.info.release} on {name}"


def _run_here(record: Record) -> str:
    from loopid_tools.verify import verify_here

    print(
        "1. Flash\nThere is no virtual board on this system, so the device package runs under "
        "CPython.\nGive --port to use a real board.\n\n2. Verify"
    )
    _require(verify_here())
    print(_LOOP_HEADING)
    demo_loop.demo(lambda line: _follow(record, line))
    return "the device package under CPython"


def _require(verified: bool) -> None:
    if not verified:
        raise CommandError("the package disagrees with the host reference, so the demo stops here")


def _follow(record: Record, line: str) -> None:
    shown = len(record.changes)
    record.add(line)
    for change in record.changes[shown:]:
        print(
            f"{change.tick * demo_loop.Oven.dt:7.1f} s  {change.state}: {change.reason}", flush=True
        )


def _save(png: bytes) -> Path:
    path = Path("loopid-demo.png").absolute()
    try:
        path.write_bytes(png)
    except OSError as error:
        raise CommandError(f"cannot write {path}: {error.strerror}") from None
    return path
