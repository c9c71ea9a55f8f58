"""The `loopid` command. Only the chosen command's module is imported, so that help is instant."""

import argparse
import os
import sys
from importlib import import_module

from loopid_tools.errors import CommandError
from uloopid import __version__

COMMANDS = {
    "demo": "flash, verify, and tune a control loop on the board, with a plot",
    "flash": "install the device package on a board",
    "verify": "run the golden vectors, or your own log, on a board and compare with the host",
    "board": "start the virtual board and print its port",
    "build": "write the files that flash would install",
    "fit": "turn a log into a model, its quality and a plot",
    "watch": "follow a running loop's estimates, and record them",
    "bench": "measure time and heap use beside the baselines",
}
INTERRUPTED = 130


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        prog="loopid", description="Online system identification on microcontrollers."
    )
    parser.add_argument("--version", action="version", version=f"loopid {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    try:
        for name, job in COMMANDS.items():
            command = commands.add_parser(name, help=job, description=job)
            if argv[:1] == [name]:
                module = import_module(f"loopid_tools.commands.{name}")
                module.add_arguments(command)
                command.set_defaults(run=module.run)
        args = parser.parse_args(argv)
        status = args.run(args)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        return 1  # the reader has gone, as `head` does
    except OSError as error:  # such as a full disk, under any file or a redirected output
        where = f"{error.filename}: " if error.filename else ""
        print(f"loopid: {where}{error.strerror or error}", file=sys.stderr)
        return 1
    except CommandError as error:
        print(f"loopid: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("loopid: interrupted", file=sys.stderr)
        return INTERRUPTED
    finally:
        _flush_or_discard_output()


def _flush_or_discard_output() -> None:
    """Python's own last flush would add a traceback to a failure that has been reported."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
