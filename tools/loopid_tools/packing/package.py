"""The package's modules as they lie on a board: linked, behind its own `__init__`."""

import ast
import re
from collections.abc import Collection, Mapping
from importlib import import_module
from pathlib import Path

from loopid_tools.packing.definitions import PACKAGE
from loopid_tools.packing.features import ALWAYS, FEATURES, HOMES, MODULES, SAVING
from loopid_tools.packing.linker import link
from loopid_tools.stripping import stripped_text

TRANSIENT = Path(__file__).parents[1] / "on_board" / "transient.py"
LEFT_OUT = "was left out by `loopid flash`"
INSTRUCTION_MEMORY = "no room for compiled code in instruction memory"

_SAVING_METHODS = ("save", "restore", "_migrate")
_REFUSE_LEFT_OUT = f"""
_LEFT_OUT = {{names!r}}
_installed = __getattr__
def __getattr__(name):
    if name in _LEFT_OUT.split():
        raise ImportError(name + " {LEFT_OUT}: choose with --only")
    return _installed(name)
"""
# An ESP32 copies machine code to a memory of its own, which only a reset frees.
_NO_ROOM = f"""
_NO_ROOM = "{INSTRUCTION_MEMORY}: reset the board, or run `loopid flash --no-native`"
"""
_GUARDED_IMPORT = r"""\1try:
\1    \2
\1except MemoryError:
\1    from . import _NO_ROOM
\1    raise MemoryError(_NO_ROOM)"""


def packed(
    sources: Mapping[str, str],
    native_sizes: Mapping[str, int],
    features: Collection[str],
    most_files: int,
    has_instruction_memory: bool = False,
) -> dict[str, str]:
    """Each module's text by its file's stem. That of a native module which they import is empty."""
    names = [name for name in HOMES if name in features or name in ALWAYS]
    public = {name: HOMES[name] for name in names}
    modules = {name: import_module(f"{PACKAGE}.{name}") for name in MODULES if name in features}
    for module in modules.values():
        public |= dict.fromkeys(module.__all__, module.__name__)
    parts = {name: text for name, text in sources.items() if name != PACKAGE}
    if SAVING not in features:
        parts = {name: _without_saving(text) for name, text in parts.items()}
    linked = link(parts, public, native_sizes, most_files - 1 - len(modules))

    texts = dict(linked.modules)
    for stem, module in modules.items():
        texts[stem] = "".join(f"from .{linked.homes[n]} import {n}\n" for n in module.__all__)
    homes = "".join(f" {name}:{linked.homes[name]}" for name in names) + " "
    start = re.sub("(?m)^_HOMES = .*", f"_HOMES = {homes!r}", stripped_text(sources[PACKAGE]))
    start += stripped_text(TRANSIENT.read_text(encoding="utf-8"))
    if left_out := tuple(name for name in FEATURES if name not in features):
        start += _REFUSE_LEFT_OUT.format(names=" ".join(left_out))
    if has_instruction_memory:
        start += _NO_ROOM
        native_import = re.compile(r"(?m)^( *)(from \.native_\w+ import .*)")
        texts = {stem: native_import.sub(_GUARDED_IMPORT, text) for stem, text in texts.items()}
    native = {name.removeprefix(f"{PACKAGE}."): "" for name in sorted(linked.foreign)}
    return {"__init__": start, **texts, **native}


def _without_saving(text: str) -> str:
    tree = ast.parse(text)
    for owner in tree.body:
        for method in owner.body if isinstance(owner, ast.ClassDef) else []:
            if isinstance(method, ast.FunctionDef) and method.name in _SAVING_METHODS:
                method.body = ast.parse(f"raise ImportError('{SAVING} {LEFT_OUT}')").body
    return ast.unparse(tree)
