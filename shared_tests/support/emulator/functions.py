"""Functions of bare vectors, compiled behind entries that are written for them."""

import ast
from array import array
from functools import partial
from types import SimpleNamespace

from support.emulator import compile_source


def compile_functions(source, folder, arch):
    """A native module for `load_functions`, of the functions that the source's `__all__` names."""
    tree = ast.parse(source)
    (names,) = (
        ast.literal_eval(n.value) for n in tree.body if ast.unparse(n).startswith("__all__")
    )
    for node in tree.body:
        if getattr(node, "name", None) in names:
            kinds = {arg.arg: ast.unparse(arg.annotation).strip("'") for arg in node.args.args}
            vectors = [name for name, kind in kinds.items() if kind in ("Vector", "Integers")]
            others = "".join(f", {name}: {kinds[name]}" for name in kinds if name not in vectors)
            given = ", ".join("held." * (name in vectors) + name for name in kinds)
            result = ast.unparse(node.returns)
            source += f"\nclass Of_{node.name}:\n"
            source += "".join(f"    {name}: {kinds[name]}\n" for name in vectors)
            source += f"@kernel\ndef call_{node.name}(held: Of_{node.name}{others}) -> {result}:\n"
            source += f"    {'return ' * (result != 'None')}{node.name}({given})\n"
    return compile_source(source, folder, arch)


def load_functions(machine, content):
    """Each takes an array('f') for a Vector, and an array('i') for Integers."""
    entries = vars(machine.load(content)).items()
    return SimpleNamespace(**{n.removeprefix("call_"): partial(_call, f) for n, f in entries})


def _call(entry, *arguments):
    vectors = [each for each in arguments if isinstance(each, array)]
    reach = max(map(len, vectors))
    header, starts = array("i", [reach]), [1 + 2 * len(vectors)]
    for vector in vectors:
        header.extend([starts[-1], len(vector)])
        starts.append(starts[-1] + len(vector))
    padding = bytes(4 * (reach - len(vectors[-1])))
    words = array("f", b"".join([header, *vectors, padding]))
    result = entry((words, None, 0), *(each for each in arguments if not isinstance(each, array)))
    for vector, start in zip(vectors, starts, strict=False):
        vector[:] = array(vector.typecode, words[start : start + len(vector)].tobytes())
    return result
