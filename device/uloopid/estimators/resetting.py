"""Putting an estimator's records back as their constructors left them."""

from uloopid.estimators.factor import clear

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from uloopid.estimators.fit import Fit
    from uloopid.estimators.fixed_memory import Window
    from uloopid.estimators.memory import Memory
    from uloopid.estimators.polyfit import Polynomial
    from uloopid.estimators.rls import Recursion


def zero(*vectors: "Any") -> None:
    for vector in vectors:
        for i in range(len(vector)):
            vector[i] = 0.0


def restart(kind: str, state: "Any") -> None:
    """All but its `Fit`."""
    restarts: Any = {"RLS": restart_rls, "FixedMemoryLS": restart_window, "PolyFit": _polynomial}
    if kind in restarts:
        restarts[kind](state)


def restart_fit(fit: "Fit") -> None:
    zero(fit.error, *fit.theta)
    fit.accepted.units = fit.accepted.billions = fit.rejected.units = fit.rejected.billions = 0


def restart_memory(memory: "Memory") -> None:
    clear(memory.factor)
    clear(memory.lost)
    zero(memory.squares, memory.lost_squares)
    memory.rows = memory.lost_rows = 0.0


def restart_rls(rls: "Recursion") -> None:
    restart_memory(rls.memory)
    zero(*rls.lost)
    for i in range(rls.fit.n):
        rls.memory.factor.d[i] = rls.prior


def restart_window(window: "Window") -> None:
    window.tick = window.newest = 0
    for factor in (window.factor, window.even, window.odd, window.back):
        clear(factor)
    for rows in (window.tails, window.ring):
        for row in rows:
            zero(row)


def _polynomial(poly: "Polynomial") -> None:
    restart_memory(poly.memory)
    zero(poly.scaled)
    poly.origin = poly.reach = 0.0
