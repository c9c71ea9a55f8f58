"""System identification on numpy: the reference for the device package.

Names load on first use, so ``import loopid`` costs almost nothing.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "UndeterminedError": "errors",
    "least_squares": "estimators.batch",
    "Estimate": "estimators.batch",
    "total_least_squares": "estimators.total",
    "polyfit": "estimators.polynomial",
    "PolynomialFit": "estimators.polynomial",
    "rls": "estimators.rls",
    "fixed_memory": "estimators.fixed_memory",
    "lms": "estimators.lms",
    "Trajectory": "estimators.trajectory",
    "arx": "models.arx",
    "LinearModel": "models.linear",
    "armax": "models.armax",
    "narmax": "models.narmax",
    "process_model": "identify.process.fitting",
    "ProcessModel": "models.process",
    "NonlinearModel": "models.nonlinear",
    "load_model": "models.storage",
    "fit_percent": "models.quality",
    "read_log": "logs",
    "recursive_arx": "recursive",
    "recursive_armax": "recursive",
    "recursive_narx": "recursive",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'loopid' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"loopid.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
