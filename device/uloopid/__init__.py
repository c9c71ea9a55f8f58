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

__version__ = "0.2.0"

# One string, as "name:module", takes a fraction of the heap that a dictionary would.
_HOMES = (
    " RLS:estimators.rls FixedMemoryLS:estimators.fixed_memory NLMS:estimators.nlms"
    " PolyFit:estimators.polyfit ProcessModel:models.process ARX:models.arx ARMAX:models.armax"
    " NARX:models.narx PRBS:control.prbs PID:control.pid SelfTuningPID:control.self_tuning"
    " SlowPWM:control.slow_pwm run_loop:runtime.loop Ticker:runtime.clock"
    " run_loop_async:runtime.async_loop Telemetry:runtime.telemetry"
    " NATIVE:runtime.backend NATIVE_REASON:runtime.backend "
)


def __getattr__(name: str) -> "Any":
    at = _HOMES.find(" " + name + ":")
    if at >= 0:
        home = _HOMES[at + len(name) + 2 : _HOMES.find(" ", at + 1)]
        found = getattr(__import__("uloopid." + home, None, None, (name,)), name)
        if name == "run_loop_async":
            found.guard()  # not as its module loads, which a flashed board shares with others
        return found
    # MicroPython asks here for a submodule too, and takes an AttributeError as final.
    try:
        return __import__("uloopid." + name, None, None, (name,))
    except ImportError:
        raise AttributeError(name)
