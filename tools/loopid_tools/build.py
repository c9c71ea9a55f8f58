"""The device package as `.mpy` files, ready for a board."""

import hashlib
import os
import subprocess
import zipfile
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

import uloopid
from loopid_tools import programs
from loopid_tools.compiler.inlining import inlined_sources
from loopid_tools.compiler.source import Module, Package
from loopid_tools.compiler.targets import TARGETS
from loopid_tools.errors import CommandError

ARCHITECTURES = tuple(TARGETS)
DEVICE = Path(uloopid.__file__).parent
COMPILER = Path(__file__).with_name("compiler")
NATIVE_BACKEND = Path(__file__).with_name("on_board") / "native_backend.py"
PROBE = COMPILER / "support" / "probe.py"
HOST_ONLY = DEVICE / "kernels" / "types.py"


def build_package(arch: str | None, reason: str | None = None) -> dict[str, bytes]:
    """Map "uloopid/rls.mpy" and so on to contents, with compiled kernels where `arch` has them.

    A build without them gives `reason` as its `uloopid.NATIVE_REASON`.
    """
    package = Package(DEVICE)
    modules = [package.module(path) for path in sorted(DEVICE.rglob("*.py")) if path != HOST_ONLY]
    backend, native_backend = package.module(DEVICE / "_backend.py"), package.module(NATIVE_BACKEND)
    sources = inlined_sources([*modules, native_backend])
    native = {}
    if arch in TARGETS:
        sources[backend] += sources[native_backend]
        native = _cached_native_modules(package, arch)
    elif arch or reason:
        reason = reason or f"the kernel compiler has no {arch} target"
        sources[backend] += f"NATIVE_REASON = {reason!a}\n"
    files = {}
    for module in modules:
        name = module.path.relative_to(DEVICE).as_posix()
        files[f"uloopid/{name.removesuffix('.py')}.mpy"] = bytecode(sources[module], name)
    return files | native


def bytecode(source: str, name: str) -> bytes:
    """Compile one module with mpy-cross; `name` is what tracebacks show."""
    # Through files, since Windows would turn newlines in piped bytecode into two bytes.
    with TemporaryDirectory() as folder:
        path = Path(folder, "module.py")
        path.write_text(source, encoding="utf-8")
        command = [str(programs.mpy_cross()), "-s", name, str(path)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise CommandError(f"mpy-cross refused {name}: {done.stderr.strip()}")
        return path.with_suffix(".mpy").read_bytes()


def families(package: Package) -> dict[str, Module]:
    """The modules that become native ones, by the names that `_backend.kernels` takes."""
    paths = [*sorted((package.folder / "kernels").glob("*.py")), PROBE]
    return {path.stem: package.module(path) for path in paths if package.module(path).exports()}


def _cached_native_modules(package: Package, arch: str) -> dict[str, bytes]:
    """One archive for each architecture, marked with a digest of all that went into it."""
    digest = hashlib.sha256(version("llvmlite").encode())
    for path in sorted([*(DEVICE / "kernels").glob("*.py"), *COMPILER.rglob("*.py")]):
        digest.update(path.name.encode() + path.read_bytes())
    cache = user_cache_path("loopid") / "kernels" / f"{arch}.zip"
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(cache) as archive:
        if archive.comment == digest.hexdigest().encode():
            return {name: archive.read(name) for name in archive.namelist()}

    from loopid_tools.compiler.native_module import compile_family  # loads LLVM

    files = {
        f"uloopid/native_{name}.mpy": compile_family(family, TARGETS[arch])
        for name, family in families(package).items()
    }
    with suppress(OSError):  # a cache that cannot be written only costs time
        cache.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=cache.parent) as folder:
            with zipfile.ZipFile(Path(folder, cache.name), "w") as archive:
                archive.comment = digest.hexdigest().encode()
                for name, content in files.items():
                    archive.writestr(name, content)
            os.replace(Path(folder, cache.name), cache)
    return files
