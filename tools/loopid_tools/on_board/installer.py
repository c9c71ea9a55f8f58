"""The file operations that board/install.py asks of a board. Paths are absolute."""

import binascii
import gc
import io
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any


def optional(name: "str", attribute: "str") -> "Any":
    try:
        return getattr(__import__(name), attribute)
    except (ImportError, AttributeError):
        return None


sha256 = optional("hashlib", "sha256")
DeflateIO = optional("deflate", "DeflateIO")


def facts() -> "tuple":
    gc.collect()
    return os.getcwd(), sys.path, gc.mem_free(), bool(sha256), bool(DeflateIO)  # type: ignore[attr-defined]


def kind(path: "str") -> "int":
    """1 for a folder, 2 for a file, 0 for neither."""
    try:
        return os.stat(path)[0] >> 14 & 3
    except OSError:
        return 0


def walk(folder: "str", under: "str" = "") -> "Iterator[str]":
    """The relative path of each file."""
    if kind(folder + under) == 1:
        for name in os.listdir(folder + under):
            yield from walk(folder, under + "/" + name)
    elif under:
        yield under[1:]


def digest(path: "str") -> "str":
    """The start of its SHA-256 or, on firmware without that, its Adler-32."""
    state, low, high = sha256 and sha256(), 1, 0
    with open(path, "rb") as file:
        while block := file.read(256):
            if state:
                state.update(block)
            else:
                for byte in block:
                    low = (low + byte) % 65521
                    high = (high + low) % 65521
    return binascii.hexlify(state.digest()[:8]).decode() if state else "%04x%04x" % (high, low)


def is_ours(path: "str") -> "bool":
    """Whether flash wrote it: the build starts each file with a mark, in place of a file name."""
    with open(path, "rb") as file:
        start = file.read(24)
    return any(mark in start for mark in (b"uloopid.", b"uloopid\0", b"<module>"))


def survey(folder: "str") -> None:
    """Prints a line for each file, since a small heap would not hold the list."""
    for name in walk(folder):
        path = folder + "/" + name
        print("file", os.stat(path)[6], digest(path), is_ours(path), name)


def space(folder: "str") -> "tuple | None":
    """The size of a block, and how many are free."""
    try:
        about = os.statvfs(folder)
        return about[1], about[4]
    except (AttributeError, OSError):
        return None


def make_parents(path: "str") -> None:
    parent = path[: path.rfind("/")]
    if parent and not kind(parent):
        make_parents(parent)
        os.mkdir(parent)


def put(folder: "str", pieces: "list", text: "bytes", window_bits: "int" = 0) -> None:
    """Shares out base64 text, a raw deflate stream if it has a window, among the ends of files."""
    gc.collect()  # what outlives this call then lands low in the heap, and fragments it less
    stream = io.BytesIO(binascii.a2b_base64(text))
    if window_bits:
        stream = DeflateIO(stream, 1, window_bits)
    for name, size in pieces:
        make_parents(folder + "/" + name)
        with open(folder + "/" + name, "ab") as file:
            for done in range(0, size, 256):
                block = stream.read(min(size - done, 256))
                if file.write(block) != len(block):
                    raise OSError(28)


def remove(folder: "str", names: "list") -> None:
    for name in names:
        os.remove(folder + "/" + name)
    prune(folder)


def prune(folder: "str") -> None:
    """Removes empty folders, itself included."""
    if kind(folder) == 1:
        for name in os.listdir(folder):
            prune(folder + "/" + name)
        if not os.listdir(folder):
            os.rmdir(folder)


def move(source: "str", target: "str") -> "str":
    """Renames without overwriting, and returns the name that it found free."""
    while kind(target):
        target += "~"
    make_parents(target)
    os.rename(source, target)
    return target


def merge(source: "str", target: "str") -> None:
    """Moves a folder's files into another. Of two copies of a module, the target's stays."""
    if kind(source) and not kind(target):
        os.rename(source, target)
    for name in list(walk(source)):
        if name.split(".")[-1] in ("py", "mpy") and kind(target + "/" + name):
            os.remove(source + "/" + name)
        else:
            move(source + "/" + name, target + "/" + name)
    prune(source)
