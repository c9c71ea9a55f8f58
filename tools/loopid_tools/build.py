"""The device package as `.mpy` files, ready for a board."""

import subprocess
from pathlib import Path

import uloopid
from loopid_tools import programs
from loopid_tools.errors import CommandError

ARCHITECTURES = ("x64", "armv6m", "armv7m", "armv7em", "armv7emsp", "armv7emdp", "rv32imc")
PACKAGE = Path(uloopid.__file__).parent
HOST_ONLY = ("kernels/types.py",)


def build_package(arch: str | None) -> dict[str, bytes]:
    """Map "uloopid/rls.mpy" and so on to contents, with compiled kernels where `arch` is given."""
    files = {}
    for path in sorted(PACKAGE.rglob("*.py")):
        name = path.relative_to(PACKAGE).as_posix()
        if name not in HOST_ONLY:
            source = path.read_text(encoding="utf-8")
            files[f"uloopid/{name.removesuffix('.py')}.mpy"] = bytecode(source, name)
    return files


def bytecode(source: str, name: str) -> bytes:
    """Compile one module with mpy-cross; `name` is what tracebacks show."""
    command = [str(programs.mpy_cross()), "-s", name, "-"]
    done = subprocess.run(command, input=source.encode(), capture_output=True, check=False)
    if done.returncode:
        raise CommandError(f"mpy-cross refused {name}: {done.stderr.decode().strip()}")
    return done.stdout
