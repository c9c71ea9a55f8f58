"""Models as versioned JSON. Every number round-trips exactly; one that is unknown is null."""

import json
import os
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from loopid.arguments import Array, positive_number, whole_number
from loopid.models.base import Model
from loopid.models.linear import Coefficients, LinearModel
from loopid.models.nonlinear import NonlinearModel
from loopid.models.process import QUANTITIES, Friction, ProcessModel

FORMAT = "loopid model"
# A file has the first version that knew its kind, so that older releases read all that they can.
VERSIONS = {"linear": 1, "nonlinear": 1, "process": 2}
MAX_BYTES = 16 << 20
_PROCESS_FIELDS = ("numerator", "denominator", "dead_time", "direction", "reason", "holding")


def save_model(model: Model, path: str | PathLike[str]) -> None:
    """Write the file whole, then move it into place, so that a failure spares the old one."""
    own = _fields(model)
    fields = {"format": FORMAT, "version": VERSIONS[own["kind"]], **own}
    lines = (f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in fields.items())
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    if len(text) > MAX_BYTES:
        raise ValueError(f"the model needs more than the {MAX_BYTES >> 20} MB that a file may hold")
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def load_model(path: str | PathLike[str]) -> LinearModel | NonlinearModel:
    """Read what `model.save` wrote. Anything else raises a ValueError that names the fault."""
    with open(path, "rb") as file:
        data = file.read(MAX_BYTES + 1)
    try:
        if len(data) > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES >> 20} MB")
        try:
            fields = json.loads(data)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"it is not valid JSON ({error})") from None
        return _model(fields)
    except ValueError as error:
        raise ValueError(f"cannot load a model from {os.fspath(path)}: {error}") from None


def _plain(values: Any) -> Any:
    return np.where(np.isfinite(values), np.asarray(values, dtype=object), np.array(None)).tolist()


def _fields(model: Model) -> dict[str, Any]:
    if isinstance(model, LinearModel):
        own = {
            "kind": "linear",
            "delays": model.delays,
            **{name: _plain(getattr(model, name)) for name in Coefficients._fields},
            **{f"{name}_stderr": _plain(part) for name, part in model.stderr._asdict().items()},
        }
        if isinstance(model, ProcessModel):
            own |= {"kind": "process", "friction": model.friction_law._asdict()}
            own |= {name: getattr(model, name) for name in _PROCESS_FIELDS}
            own["intervals"] = {name: _plain(ends) for name, ends in model.intervals.items()}
    else:
        assert isinstance(model, NonlinearModel)
        own = {"kind": "nonlinear", "inputs": model.inputs, "terms": model.terms}
        own["forgetting"] = model.forgetting
        own |= {key: _plain(getattr(model, key)) for key in ("theta", "stderr", "error_reduction")}
    fit = {"converged": model.converged, "iterations": model.iterations}
    return {**own, "noise_std": _plain(model.noise_std), **fit}


def _model(fields: Any) -> LinearModel | NonlinearModel:
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise ValueError(f'it does not say "format": "{FORMAT}"')
    version = _field(fields, "version", int)
    if version not in VERSIONS.values():
        newest = max(VERSIONS.values())
        raise ValueError(f"it has version {version!r:.20}, and this loopid reads 1 to {newest}")
    progress = (
        _field(fields, "converged", bool),
        whole_number("iterations", _field(fields, "iterations", int)),
    )
    kind = _field(fields, "kind", str)
    if kind in ("linear", "process"):
        linear = _linear(fields) if kind == "linear" else _process(fields)
        stderr = (
            _like(fields, f"{name}_stderr", getattr(linear, name)) for name in Coefficients._fields
        )
        noise = _like(fields, "noise_std", linear.noise_std)
        linear.record_fit(Coefficients(*stderr), noise, *progress)
        return linear
    if kind == "nonlinear":
        terms, inputs = _field(fields, "terms", list), _field(fields, "inputs", int)
        model = NonlinearModel(terms, _numbers(fields, "theta"), inputs)
        errors, shares = (_like(fields, key, model.theta) for key in ("stderr", "error_reduction"))
        forgetting = positive_number("forgetting", float(_like(fields, "forgetting", 0.0)), 1.0)
        model.record_fit(
            errors, shares, float(_like(fields, "noise_std", 0.0)), *progress, forgetting
        )
        return model
    raise ValueError(f'"kind" must be "linear", "nonlinear" or "process", not {kind!r:.40}')


def _linear(fields: dict[str, Any]) -> LinearModel:
    a, b, c, offset = (_numbers(fields, name) for name in Coefficients._fields)
    return LinearModel(a, b, c, offset, _field(fields, "delays", list))


def _process(fields: dict[str, Any]) -> ProcessModel:
    """Its `a`, `b` and `delays` follow from the rest, and are in the file for other programs."""
    law, ends = _field(fields, "friction", dict), _field(fields, "intervals", dict)
    model = ProcessModel(
        _numbers(fields, "numerator"),
        _numbers(fields, "denominator"),
        _number(fields, "dead_time"),
        Friction(*(_number(law, name) for name in Friction._fields)),
        _number(fields, "offset"),
        _field(fields, "direction", int),
    )
    model.reason, model.holding = _field(fields, "reason", str), _field(fields, "holding", bool)
    for name in ends:
        if name not in QUANTITIES or (pair := _numbers(ends, name)).shape != (2,):
            raise ValueError(f'"intervals" has {name!r:.40}, which is no pair for a quantity')
        low, high = np.where(np.isnan(pair), [-np.inf, np.inf], pair).tolist()
        model.intervals[name] = low, high
    return model


def _field(fields: dict[str, Any], name: str, kind: type | None = None) -> Any:
    if name not in fields:
        raise ValueError(f'"{name}" is missing')
    if kind is not None and type(fields[name]) is not kind:
        raise ValueError(f'"{name}" must be of type {kind.__name__}')
    return fields[name]


def _numbers(fields: dict[str, Any], name: str) -> Array:
    """A number or a regular nest of them, with NaN for null."""
    cells = np.array(_field(fields, name), dtype=object)
    if cells.ndim > 3 or any(type(cell) not in (int, float, type(None)) for cell in cells.flat):
        raise ValueError(f'"{name}" must be a number or a regular array of numbers')
    try:
        return cells.astype(float)
    except OverflowError:
        raise ValueError(f'"{name}" has a number too large for float64') from None


def _number(fields: dict[str, Any], name: str) -> float:
    value = _numbers(fields, name)
    if value.shape or not np.isfinite(value):
        raise ValueError(f'"{name}" must be a number')
    return float(value)


def _like(fields: dict[str, Any], name: str, pattern: Any) -> Array:
    """A measure of the fit, which has the shape of `pattern` and is never negative."""
    values = _numbers(fields, name)
    if values.shape != np.shape(pattern) and (values.size or np.size(pattern)):
        raise ValueError(f'"{name}" must have shape {np.shape(pattern)}, not {values.shape}')
    if (values < 0).any():
        raise ValueError(f'"{name}" must not be negative')
    return values
