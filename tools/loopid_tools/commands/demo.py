"""`loopid demo`: flash, verify, and tune a control loop on the board, with a plot."""

import argparse
from pathlib import Path

from loopid_tools import programs
from loopid_tools.board import VIRTUAL, add_board_arguments, open_board
from loopid_tools.board.flash import flash
from loopid_tools.demo.record import Record
from loopid_tools.demo.table import parameter_table, tuning_table
from loopid_tools.errors import CommandError
from loopid_tools.on_board import demo_loop

LOOP_SECONDS = 600  # on lists, on a slow board


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_board_arguments(parser, default_port=VIRTUAL)


def run(args: argparse.Namespace) -> int:
    record = Record()
    if args.port == VIRTUAL and not programs.HAS_UNIX_PORT:
        where = _run_here(record)
    else:
        where = _run_on_board(args, record)
    print(f"\n{parameter_table(record.stages)}\n\n{tuning_table(record.stages)}\n")

    from loopid_tools.demo.picture import picture

    print(f"Wrote {_save(picture(record, where))}")
    if any(stage.state != "tuned" for stage in record.stages):
        raise CommandError("the loop did not end tuned")
    return 0


def _run_on_board(args: argparse.Namespace, record: Record) -> str:
    from loopid_tools.verify import verify_board

    with open_board(args) as board:
        print("\n1. Flash")
        flash(board)
        print("\n2. Verify")
        _require(verify_board(board))
        _announce_loop()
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
    _announce_loop()
    demo_loop.demo(lambda line: _follow(record, line))
    return "the device package under CPython"


def _require(verified: bool) -> None:
    if not verified:
        raise CommandError("the package disagrees with the host reference, so the demo stops here")


def _announce_loop() -> None:
    first, second = demo_loop.PLANT_GAINS
    print(
        f"\n3. Tune a loop on a simulated plant, whose gain goes from {first:g} to {second:g} "
        f"at {demo_loop.TICKS_FOR_A_PLANT * demo_loop.DT:g} s"
    )


def _follow(record: Record, line: str) -> None:
    shown = len(record.changes)
    record.add(line)
    for change in record.changes[shown:]:
        print(f"{change.tick * demo_loop.DT:7.1f} s  {change.state}: {change.reason}", flush=True)


def _save(png: bytes) -> Path:
    path = Path("loopid-demo.png").absolute()
    try:
        path.write_bytes(png)
    except OSError as error:
        raise CommandError(f"cannot write {path}: {error.strerror}") from None
    return path
