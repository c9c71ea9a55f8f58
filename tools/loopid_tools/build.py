"""The device package as `.mpy` files, ready for a board."""

import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import uloopid
from loopid_tools import programs
from loopid_tools.build_cache import Files, cached
from loopid_tools.compiler.lowering import lowered, native_name
from loopid_tools.compiler.slimming import slimmed_sources
from loopid_tools.compiler.source import Module, Package
from loopid_tools.compiler.targets import TARGETS
from loopid_tools.errors import CommandError

ARCHITECTURES = tuple(TARGETS)
DEVICE = Path(uloopid.__file__).parent
KERNELS = DEVICE / "kernels"
HOST_ONLY = KERNELS / "types.py"
COMPILER = Path(__file__).with_name("compiler")
BACKEND = DEVICE / "runtime" / "backend.py"
ON_BOARD = Path(__file__).with_name("on_board")


def build_package(arch: str | None, reason: str | None = None) -> Files:
    """Map paths on a board to contents, with compiled kernels where `arch` has them.

    A build without them gives `reason` as its `uloopid.NATIVE_REASON`.
    """
    if arch in TARGETS:
        files = {f"{name.replace('.', '/')}.mpy": f for name, f in native_modules(arch).items()}
        return _bytecode_modules(native=True) | files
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


def families() -> list[Module]:
    """The modules with entries. Each becomes one native module."""
    return [module for module in Package(DEVICE).modules() if module.exports()]


def lowered_sources(native: bool, reason: str | None = None) -> dict[str, str]:
    """Each module's text as a board gets it, by the module's name."""
    package = Package(DEVICE)
    texts = {module.path: text for module, text in lowered(package, native).items()}
    del texts[HOST_ONLY]
    if native or reason:
        texts[BACKEND] = f"NATIVE = {native}\nNATIVE_REASON = {reason!a}\n"
    if native:
        texts[DEVICE / "_backend.py"] = (ON_BOARD / "native_backend.py").read_text(encoding="utf-8")
        texts[DEVICE / "_records.py"] = (ON_BOARD / "records.py").read_text(encoding="utf-8")
    modules = [Module(package, path, text) for path, text in texts.items()]
    slimmed = slimmed_sources(modules)
    return {module.name: slimmed[module.path] for module in modules}


def native_modules(arch: str) -> Files:
    """The native .mpy files that `lowered_sources` import, by the module's name."""

    def make() -> Files:
        from loopid_tools.compiler.native_module import compile_family, compile_words  # loads LLVM

        target = TARGETS[arch]
        files = {native_name(family): compile_family(family, target) for family in families()}
        return files | {"uloopid.native_words": compile_words(target)}

    return cached(arch, version("llvmlite"), _inputs(), make)


def _bytecode_modules(native: bool, reason: str | None = None) -> Files:
    def make() -> Files:
        files = {}
        for name, text in lowered_sources(native, reason).items():
            stem = name.replace(".", "/")
            stem += "/__init__" * (DEVICE.parent / stem).is_dir()
            # Tracebacks name the module, not its file: the board already holds that string.
            files[f"{stem}.mpy"] = bytecode(text, name)
        return files

    settings = (reason, programs.mpy_cross())
    return cached("bytecode" if native else "lists", settings, _inputs(), make)


def _inputs() -> list[Path]:
    on_board = [ON_BOARD / "native_backend.py", ON_BOARD / "records.py"]
    return [Path(__file__), *COMPILER.rglob("*.py"), *DEVICE.rglob("*.py"), *on_board]
