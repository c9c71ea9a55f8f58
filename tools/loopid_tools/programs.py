"""Finds mpy-cross and MicroPython's unix port, which comes from conda-forge if there is none."""

import functools
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import platformdirs

from loopid_tools.errors import CommandError

VERSION = "1.29"
# The virtual board needs the unix port's raw REPL, which older releases lack.
RECENT_ENOUGH = "import sys; print(sys.implementation.version >= (1, 29))"
BYTECODE_FORMAT = "mpy v6.3"
HAS_UNIX_PORT = sys.platform != "win32"


@functools.cache
def micropython() -> Path:
    """The unix port: $LOOPID_MICROPYTHON, a recent one on PATH, or else conda-forge's."""
    if not HAS_UNIX_PORT:
        raise CommandError("the virtual board needs MicroPython's unix port, which Windows lacks")
    if chosen := os.environ.get("LOOPID_MICROPYTHON"):
        found = shutil.which(chosen)
        if not found or not _is_recent(found):
            raise CommandError(
                f"LOOPID_MICROPYTHON is {chosen}, which is not MicroPython {VERSION} or later"
            )
        return Path(found).absolute()
    found = shutil.which("micropython")
    if found and _is_recent(found):
        return Path(found).absolute()
    return install(VERSION) / "micropython"


@functools.cache
def mpy_cross() -> Path | None:
    """MicroPython's bytecode compiler: the Python package's, or else one on PATH, if any."""
    candidates = [shutil.which("mpy-cross")]
    with suppress(ImportError):
        import mpy_cross as package

        package.fix_perms()
        candidates.insert(0, package.mpy_cross)
    for found in filter(None, candidates):
        if BYTECODE_FORMAT in _output_of(found, "--version"):
            return Path(found).absolute()
    return None


def install(version: str) -> Path:
    """The folder of conda-forge's programs at that version, installed into the cache once."""
    prefix = platformdirs.user_cache_path("loopid") / f"micropython-{version}"
    complete = prefix / "complete"
    if not complete.exists():
        from filelock import FileLock

        try:
            prefix.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{prefix}.lock"):
                if not complete.exists():
                    print(f"Installing MicroPython {version} into {prefix}, once", file=sys.stderr)
                    shutil.rmtree(prefix, ignore_errors=True)  # what a killed install left
                    _install_from_conda_forge(version, prefix)
                    complete.touch()
        except Exception as error:  # rattler's errors share no base class
            raise CommandError(
                f"could not install MicroPython {version} from conda-forge: {error}\n"
                "Check the network, or put your own micropython on PATH."
            ) from error
    return prefix / "bin"


def _install_from_conda_forge(version: str, prefix: Path) -> None:
    import asyncio

    import rattler

    downloads = prefix / "downloads"

    async def solve_and_install() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            [f"micropython={version}"],
            gateway=rattler.Gateway(cache_dir=downloads),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads, show_progress=False)

    asyncio.run(solve_and_install())
    shutil.rmtree(downloads)


def _is_recent(program: str) -> bool:
    return _output_of(program, "-c", RECENT_ENOUGH).strip() == "True"


def _output_of(*command: str) -> str:
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=10
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""
