"""The device package as `.mpy` files, ready for a board."""

import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import uloopid
from loopid_tools import programs
from loopid_tools.build_cache import Files, cached
from loopid_tools.compiler.slimming import slimmed_sources
from loopid_tools.compiler.source import Module, Package
from loopid_tools.compiler.targets import TARGETS
from loopid_tools.errors import CommandError

ARCHITECTURES = tuple(TARGETS)
DEVICE = Path(uloopid.__file__).parent
KERNELS = DEVICE / "kernels"
HOST_ONLY = KERNELS / "types.py"
COMPILER = Path(__file__).with_name("compiler")
PROBE = COMPILER / "support" / "probe.py"
NATIVE_BACKEND = Path(__file__).with_name("on_board") / "native_backend.py"
NATIVE_CHECK = NATIVE_BACKEND.with_name("native_check.py")


def build_package(arch: str | None, reason: str | None = None) -> Files:
    """Map paths on a board to contents, with compiled kernels where `arch` has them.

    A build without them gives `reason` as its `uloopid.NATIVE_REASON`.
    """
    if arch in TARGETS:
        return _bytecode_modules(native=True) | _native_modules(arch)
    if arch and not reason:
        reason = f"there are no compiled kernels for {arch}"
    return _bytecode_modules(native=False, reason=reason)


def bytecode(source: str, name: str) -> bytes:
    """Compile one module with mpy-cross; `name` is what tracebacks show."""
    if sys.platform != "win32":
        return _mpy_cross(source, name)
    with TemporaryDirectory() as folder:  # Windows would translate newlines in piped bytecode
        output = Path(folder, "module.mpy")
        _mpy_cross(source, name, "-o", str(output))
        return output.read_bytes()


def _mpy_cross(source: str, name: str, *options: str) -> bytes:
    command = [str(programs.mpy_cross()), *options, "-s", name, "-"]
    done = subprocess.run(command, input=source.encode(), capture_output=True, check=False)
    if done.returncode:
        raise CommandError(f"mpy-cross refused {name}: {done.stderr.decode().strip()}")
    return done.stdout


def families() -> dict[str, Module]:
    """The modules that become native ones, by the names that `_backend.kernels` takes."""
    modules = map(Package(DEVICE).module, [*sorted(KERNELS.glob("*.py")), PROBE])
    return {module.path.stem: module for module in modules if module.exports()}


def _bytecode_modules(native: bool, reason: str | None = None) -> Files:
    paths = sorted(set(DEVICE.rglob("*.py")) - {HOST_ONLY})

    def make() -> Files:
        package = Package(DEVICE)
        sources = slimmed_sources([package.module(path) for path in [*paths, NATIVE_BACKEND]])
        if native:
            sources[DEVICE / "_backend.py"] += sources[NATIVE_BACKEND]
        elif reason:
            sources[DEVICE / "_backend.py"] += f"NATIVE_REASON = {reason!a}\n"
        files = {}
        for path in paths:
            stem = path.relative_to(DEVICE.parent).with_suffix("").as_posix()
            # Tracebacks name the module, not its file: the board already holds that string.
            name = stem.removesuffix("/__init__").replace("/", ".")
            files[f"{stem}.mpy"] = bytecode(sources[path], name)
        if native:
            check = NATIVE_CHECK.read_text(encoding="utf-8")
            files["uloopid/_native_check.mpy"] = bytecode(check, "uloopid._native_check")
        return files

    inputs = [*paths, NATIVE_BACKEND, NATIVE_CHECK, *_builder()]
    return cached("bytecode" if native else "lists", (reason, programs.mpy_cross()), inputs, make)


def _native_modules(arch: str) -> Files:
    def make() -> Files:
        from loopid_tools.compiler.native_module import compile_family  # loads LLVM

        return {
            f"uloopid/native_{name}.mpy": compile_family(family, TARGETS[arch])
            for name, family in families().items()
        }

    return cached(arch, version("llvmlite"), [*KERNELS.glob("*.py"), *_builder()], make)


def _builder() -> list[Path]:
    return [Path(__file__), *COMPILER.rglob("*.py")]
