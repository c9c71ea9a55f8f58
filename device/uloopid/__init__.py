"""Online system identification for MicroPython.

    from uloopid import ARX

    model = ARX(2, 2)
    model.update(u, y)  # on every tick
    print(model.ready, model.a, model.b)

Each name loads its own module on first use, so a program pays only for what it imports.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__version__ = "0.1.0"

# One string, as "name:module", takes a fraction of the heap that a dictionary would.
_HOMES = (
    " RLS:rls FixedMemoryLS:fixed_memory NLMS:nlms PolyFit:polyfit ARX:arx ARMAX:armax NARX:narx"
    " PRBS:prbs PID:pid SelfTuningPID:self_tuning run_loop:loop Ticker:loop Telemetry:telemetry"
    " NATIVE:_backend NATIVE_REASON:_backend "
)


def __getattr__(name: str) -> "Any":
    at = _HOMES.find(" " + name + ":")
    if at >= 0:
        home = _HOMES[at + len(name) + 2 : _HOMES.find(" ", at + 1)]
        return getattr(__import__("uloopid." + home, None, None, (name,)), name)
    # MicroPython asks here for a submodule too, and takes an AttributeError as final.
    try:
        return __import__("uloopid." + name, None, None, (name,))
    except ImportError:
        raise AttributeError(name)
