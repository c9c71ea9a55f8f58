"""`loopid fit`: a log to a model, how far to trust it, and what to put on the board."""

import argparse
import io
import json
import math
import sys
from collections.abc import Callable
from pathlib import Path

from loopid_tools.fit.columns import add_column_arguments

METHODS = ("auto", "process", "oe", "arx", "armax", "tls", "narmax")
# Within what the device's models accept.
MOST_LAGS, MOST_DELAY, MOST_DEGREE, MOST_DECIMATION = 32, 10_000, 5, 100_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "log", type=Path, metavar="LOG", help="a log: text, .xlsx, .mat, .npy and others"
    )
    add_column_arguments(parser)
    model = parser.add_argument_group("the model (chosen from the data unless given)")
    model.add_argument(
        "--method",
        type=str.lower,
        choices=METHODS,
        default="auto",
        help="auto is process for one input and output, oe for several inputs, and else arx",
    )
    model.add_argument("--na", type=_whole(0, MOST_LAGS), metavar="N", help="past outputs")
    model.add_argument("--nb", type=_whole(1, MOST_LAGS), metavar="N", help="input terms")
    model.add_argument(
        "--nc", type=_whole(0, MOST_LAGS), metavar="N", help="noise terms, for armax and narmax"
    )
    model.add_argument(
        "--delay",
        type=_several(_whole(0, MOST_DELAY)),
        metavar="N[,N]",
        help="in samples; one for all inputs, or one for each",
    )
    model.add_argument("--degree", type=_whole(1, MOST_DEGREE), metavar="N", help="for narmax")
    model.add_argument(
        "--decimate", type=_whole(1, MOST_DECIMATION), metavar="N", help="rows to a sample"
    )
    model.add_argument(
        "--input-before",
        type=_several(_finite),
        metavar="U[,U]",
        help="the input before the log began, for a log that starts with the step",
    )
    results = parser.add_argument_group("results")
    results.add_argument("--json", action="store_true", help="print one JSON object")
    for name, what, default in (("plot", "picture", "fit.png"), ("save", "model", "model.json")):
        either = results.add_mutually_exclusive_group()
        either.add_argument(
            f"--{name}", type=Path, metavar="FILE", help=f"the {what} (default: NAME.{default})"
        )
        either.add_argument(f"--no-{name}", action="store_true", help=f"write no {what}")
    results.add_argument(
        "--force", action="store_true", help="let --plot and --save replace a file"
    )


def run(args: argparse.Namespace) -> int:
    # Imported here, so that --help does not wait for numpy.
    from loopid_tools.fit import files, report
    from loopid_tools.fit.outcome import fit_log
    from loopid_tools.fit.progress import Progress

    files.check_destinations(args)
    with Progress() as progress:
        outcome = fit_log(args, progress.step)
        written, failure = files.write_all(outcome, args, progress.step)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if args.json:
        print(json.dumps(report.as_json(outcome, written), allow_nan=False))
    else:
        print(report.as_text(outcome, written))
    if failure:
        raise failure
    return 0


def _whole(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.strip().isdecimal() and low <= int(text) <= high):
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, {low} to {high}")
        return int(text)

    return parse


def _finite(text: str) -> float:
    try:
        if math.isfinite(float(text)):
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number")


def _several(parse: Callable[[str], float]) -> Callable[[str], tuple[float, ...]]:
    return lambda text: tuple(map(parse, text.split(",")))
