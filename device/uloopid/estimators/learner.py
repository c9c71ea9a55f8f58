"""The interface that estimators and models share, around a `Fit`."""

from uloopid.estimators.fit import BILLION, Fit
from uloopid.kernel import plug_heap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from uloopid.kernel import Buffer, Samples, Signal


def _unchangeable(*_: "Any") -> None:
    raise AttributeError("only the constructor takes this setting")


constant_setting: "Any" = property(_unchangeable, _unchangeable)


class Learner:
    """A subclass sets these. A model also overrides `_erase` and `_migrate`."""

    _KIND: str  # its name in saved data
    _FIXED: str  # the fields that are settings
    _OMIT = "busy row weight is_long"  # the fields that an update does not hand on to the next
    _state: "Any"  # the record that holds everything
    _fit: Fit  # the part of it that users read
    _read: "Any"  # an entry that calls `copy_theta`

    @property
    def theta(self) -> "Any":
        """The parameters, as a fresh list; with several outputs, one list for each."""
        n = self._fit.n
        flat = [0.0] * (n * self._fit.outputs)
        self.read_into(flat)
        return self._by_output([flat[at : at + n] for at in range(0, len(flat), n)])

    @property
    def error(self) -> "Any":
        """The last y, less the prediction made before it was learned from."""
        return self._by_output(list(self._fit.error))

    @property
    def count(self) -> int:
        """How many updates were accepted."""
        return self._fit.accepted.billions * BILLION + self._fit.accepted.units

    @property
    def rejected(self) -> int:
        """How many updates were refused for a NaN, an infinity or an overflow."""
        return self._fit.rejected.billions * BILLION + self._fit.rejected.units

    def read_into(self, buffer: "Buffer") -> None:
        """Copy `theta`, output after output, without allocating."""
        fit, count = self._fit, -1
        # Copy again where an interrupt has run an update meanwhile.
        while count != fit.accepted.units:
            count = fit.accepted.units
            if not self._read(fit, buffer):
                self._check()
                raise ValueError("buffer is shorter than theta")

    def reset(self) -> None:
        """Forget everything but the settings."""
        from uloopid.estimators.resetting import restart_fit

        self._fit.busy = True
        restart_fit(self._fit)
        self._erase()
        self._fit.busy = False

    def save(self) -> bytes:
        """The whole state, for `restore`."""
        from uloopid.runtime.saved_state import save

        self._check()
        updates = self.count + self.rejected
        data = save(self._KIND, (self._state,), self._OMIT)
        if updates != self.count + self.rejected:
            raise RuntimeError("an update ran during save(): pause the timer first")
        return data

    def restore(self, data: bytes) -> None:
        """Continue from saved state. Raises ValueError, and changes nothing, if it does not fit."""
        from uloopid.runtime.saved_state import restore

        was_busy, self._fit.busy = self._fit.busy, True
        try:
            if bytes(data[:5]) == b"LPID\1":
                self._migrate(data)
            else:
                restore(data, self._KIND, (self._state,), self._FIXED, self._OMIT)
        except ValueError:
            self._fit.busy = was_busy
            raise
        self._fit.busy = False

    def _erase(self) -> None:
        """Put all but the `Fit` back as the constructor left it."""
        from uloopid.estimators.resetting import restart

        restart(self._KIND, self._state)

    def _migrate(self, data: bytes) -> None:
        from uloopid.estimators.format1 import migrate

        migrate(data, self._KIND, self._state)

    def _by_output(self, values: "list[Any]") -> "Any":
        return values if len(values) > 1 else values[0]

    def _check(self, name: str = "", signal: "Any" = None, length: int = 1) -> None:
        if self._fit.busy:
            raise RuntimeError("an update was interrupted: call reset() or restore()")
        if length > 1 and len(signal) != length:
            raise ValueError("%s must hold %d values" % (name, length))


class Estimator(Learner):
    """Rows in, parameters out. A subclass also sets `_update` to its entry."""

    _update: "Any"

    def update(self, x: "Samples", y: "Signal", weight: float = 1.0) -> bool:
        """Learn from one row. False, with the estimate untouched, for NaN, inf or overflow."""
        if self._update(self._state, x, y, weight):
            return plug_heap()
        return self._refuse(x, y, weight)

    def predict(self, x: "Samples") -> "Any":
        """x'theta."""
        self._check_row(x)
        rows = self.theta if self._fit.outputs > 1 else [self.theta]
        return self._by_output([sum(v * p for v, p in zip(x, row)) for row in rows])

    def _check_row(self, x: "Samples") -> None:
        if len(x) != self._fit.n:
            raise ValueError("x must hold %d values" % self._fit.n)

    def _refuse(self, x: "Samples", y: "Signal", weight: float) -> bool:
        self._check_row(x)
        self._check("y", y, self._fit.outputs)
        if weight < 0:
            raise ValueError("weight must not be negative")
        return False
