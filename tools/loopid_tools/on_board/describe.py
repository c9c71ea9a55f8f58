"""Describes the board. It must run on any firmware, so that an old one can be refused by name."""


def describe() -> "tuple":
    import os
    import sys

    about = sys.implementation
    bits, one = 0, float(1)  # a float literal would not compile on firmware without floats
    while one + one / (2 << bits) != one:
        bits += 1
    name = getattr(about, "_machine", None) or os.uname().machine
    return name, tuple(about.version)[:3], getattr(about, "_mpy", 0), bits
