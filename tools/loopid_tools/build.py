"""The device package as `.mpy` files, ready for a board."""

import subprocess
import sys
from collections.abc import Collection
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from tempfile import TemporaryDirectory

import uloopid
from loopid_tools import programs
from loopid_tools.build_cache import Files, cached
from loopid_tools.compiler.lowering import lowered, native_name
from loopid_tools.compiler.source import Module, Package
from loopid_tools.compiler.targets import TARGETS
from loopid_tools.errors import CommandError
from loopid_tools.packing.definitions import PACKAGE
from loopid_tools.packing.features import FEATURES, HOMES, MOST_FILES
from loopid_tools.packing.package import packed
from loopid_tools.packing.slimming import with_constants_inlined

ARCHITECTURES = tuple(TARGETS)
DEVICE = Path(uloopid.__file__).parent
COMPILER = Path(__file__).with_name("compiler")
ON_BOARD = Path(__file__).with_name("on_board")
_REASON = repr("<the reason for lists>")  # filled in last, as linking takes seconds


def build_package(
    arch: str | None,
    reason: str | None = None,
    features: Collection[str] = FEATURES,
    most_files: int = MOST_FILES,
    as_source: bool = False,
) -> Files:
    """Map paths on a board to contents, with compiled kernels where `arch` has them.

    A build without them gives `reason` as its `uloopid.NATIVE_REASON`. Its Python is bytecode,
    unless it is wanted `as_source` or this computer has no mpy-cross.
    """
    target = TARGETS.get(arch or "")
    if arch and not target:
        reason = reason or f"there are no compiled kernels for {arch}"
    native = native_modules(arch) if arch and target else {}

    def link() -> Files:
        sources = lowered_sources(bool(target))
        sources[HOMES["NATIVE"]] = f"NATIVE = {bool(target)}\nNATIVE_REASON = {_REASON}\n"
        sizes = {name: len(code) for name, code in native.items()}
        texts = packed(sources, sizes, features, most_files, bool(target and target.is_xtensa))
        return {stem: text.encode() for stem, text in texts.items()}

    name = f"linked-{arch if target else 'lists'}"
    linked = cached(name, (tuple(features), most_files), _inputs(), link)
    reason = None if target else reason or uloopid.NATIVE_REASON
    texts = {stem: text.decode().replace(_REASON, ascii(reason)) for stem, text in linked.items()}
    files = {}
    for stem, text in texts.items():
        # Tracebacks name the module, not its file: the board already holds that string.
        name = f"{PACKAGE}.{stem}".removesuffix(".__init__")
        if name in native:
            files[f"{PACKAGE}/{stem}.mpy"] = native[name]
        elif as_source or not programs.mpy_cross():
            files[f"{PACKAGE}/{stem}.py"] = f"# {PACKAGE}.{stem}\n{text}".encode()
        else:
            files[f"{PACKAGE}/{stem}.mpy"] = bytecode(text, name)
    return files


@cache
def bytecode(source: str, name: str) -> bytes:
    """Compile one module with mpy-cross; `name` is what tracebacks show, with no line numbers."""
    if sys.platform != "win32":
        return _mpy_cross(source, name)
    with TemporaryDirectory() as folder:  # Windows would translate newlines in piped bytecode
        output = Path(folder, "module.mpy")
        _mpy_cross(source, name, "-o", str(output))
        return output.read_bytes()


def _mpy_cross(source: str, name: str, *options: str) -> bytes:
    command = [str(programs.mpy_cross()), "-O3", *options, "-s", name, "-"]
    done = subprocess.run(command, input=source.encode(), capture_output=True, check=False)
    if done.returncode:
        raise CommandError(f"mpy-cross refused {name}: {done.stderr.decode().strip()}")
    return done.stdout


def families() -> list[Module]:
    """The modules with entries. Each becomes one native module."""
    return [module for module in Package(DEVICE).modules() if module.exports()]


def lowered_sources(native: bool) -> dict[str, str]:
    """Each module's text, by its name, with records lowered and constants written out."""

    def make() -> Files:
        package = Package(DEVICE)
        texts = {module.path: text for module, text in lowered(package, native).items()}
        if native:
            texts[DEVICE / "_records.py"] = (ON_BOARD / "records.py").read_text(encoding="utf-8")
        modules = [Module(package, path, text) for path, text in texts.items()]
        return {module.name: with_constants_inlined(module).encode() for module in modules}

    files = cached("lowered-native" if native else "lowered-lists", None, _inputs(), make)
    return {name: text.decode() for name, text in files.items()}


def native_modules(arch: str) -> Files:
    """The native .mpy files that `lowered_sources` import, by the module's name."""

    def make() -> Files:
        try:
            from loopid_tools.compiler.native_module import compile_family
        except (ImportError, OSError) as error:
            raise CommandError(f"llvmlite does not load on this computer: {error}") from None

        print(f"Compiling the kernels for {arch}, once", file=sys.stderr)
        target = TARGETS[arch]
        return {native_name(family): compile_family(family, target) for family in families()}

    try:
        llvm = version("llvmlite")
    except PackageNotFoundError:
        raise CommandError("this computer lacks llvmlite, which compiles the kernels") from None
    return cached(arch, llvm, _compiler_inputs(), make)


def _compiler_inputs() -> list[Path]:
    return [Path(__file__), *COMPILER.rglob("*.py"), *DEVICE.rglob("*.py")]


def _inputs() -> list[Path]:
    tools = Path(__file__).parent
    packing = [tools / "stripping.py", *tools.glob("packing/*.py"), *ON_BOARD.glob("*.py")]
    return [*_compiler_inputs(), *packing]
