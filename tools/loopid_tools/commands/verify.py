"""`loopid verify`: compare the device package on a board with the host reference."""

import argparse
import sys
from pathlib import Path

from loopid_tools.board import add_board_arguments, open_board
from loopid_tools.errors import CommandError
from loopid_tools.fit.columns import add_column_arguments, read_signals

ORDERS = {"na": 2, "nb": 2, "delay": 1}
SETTINGS = ("forgetting", "window", "decimate")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_board_arguments(parser, mount=True)
    parser.add_argument(
        "--log", metavar="FILE", help="replay this record through ProcessModel, not the vectors"
    )
    model = parser.add_argument_group("any of these replays --log through ARX instead")
    model.add_argument("--na", type=int, metavar="N", help="past outputs (default: 2)")
    model.add_argument("--nb", type=int, metavar="N", help="past inputs (default: 2)")
    model.add_argument("--delay", type=int, metavar="N", help="in samples (default: 1)")
    memory = model.add_mutually_exclusive_group()
    memory.add_argument("--forgetting", type=float, metavar="F", help="(default: 0.998)")
    memory.add_argument("--window", type=int, metavar="ROWS", help="fit only the last so many")
    model.add_argument("--decimate", type=int, metavar="N", help="rows to a sample (default: 1)")
    add_column_arguments(parser)


def run(args: argparse.Namespace) -> int:
    options = {key: getattr(args, key) for key in (*ORDERS, *SETTINGS)}
    options = {key: value for key, value in options.items() if value is not None}
    if args.log is None:
        if options or args.input or args.output:
            raise CommandError("the model's and the columns' options apply only with --log FILE")
        from loopid_tools.verify import verify_board

        with open_board(args) as board:
            return 0 if verify_board(board) else 1

    from loopid_tools.verify.record import arx_vector, process_vector, verify_arx, verify_process
    from loopid_tools.verify.targets import BoardTarget

    # A log that cannot be used is refused before the board's program is stopped.
    signals = read_signals(args.log, args)
    for note in signals.notes:
        print(note, file=sys.stderr)
    print(f"Input {', '.join(signals.inputs)}; output {', '.join(signals.outputs)}")
    # The process model needs no option, and has one input and one output.
    is_plain = not options and len(signals.inputs) * len(signals.outputs) == 1
    process = process_vector(signals) if is_plain else None
    arx = None if process else arx_vector(signals, **ORDERS | options)
    name = Path(args.log).name
    with open_board(args) as board:
        target = BoardTarget(board)
        print(target.description)
        agrees = verify_process(target, name, process) if process else None
        if agrees is None:
            agrees = verify_arx(target, name, arx or arx_vector(signals, **ORDERS))
        return 0 if agrees else 1
