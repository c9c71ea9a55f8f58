"""`loopid build`: write the files that `flash` would install."""

import argparse
from pathlib import Path

from loopid_tools.build import ARCHITECTURES, build_package
from loopid_tools.errors import CommandError

# mpy-cross knows these too; the package runs on lists there.
WITHOUT_KERNELS = ("x86", "armv6", "xtensa", "rv64imc")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--arch",
        choices=ARCHITECTURES + WITHOUT_KERNELS,
        metavar="ARCH",
        help=f"compile the kernels for one of {', '.join(ARCHITECTURES)} (default: bytecode only)",
    )
    parser.add_argument("folder", type=Path, metavar="DIR", help="where to write uloopid/")


def run(args: argparse.Namespace) -> int:
    package = args.folder / "uloopid"
    if source := next(package.rglob("*.py"), None):
        raise CommandError(f"{source} would shadow the built files: choose another folder")
    files = build_package(args.arch)
    package.mkdir(parents=True, exist_ok=True)
    for stale in package.rglob("*.mpy"):
        stale.unlink()
    for name, content in files.items():
        (args.folder / name).write_bytes(content)
    if args.arch in ARCHITECTURES:
        path_taken = f"with kernels compiled for {args.arch}"
    elif args.arch:
        path_taken = f"to run on lists, since the kernel compiler has no {args.arch} target"
    else:
        path_taken = "to run on lists"
    size = sum(map(len, files.values()))
    print(f"Wrote {len(files)} files, {size:,} bytes, to {package}, {path_taken}.")
    return 0
