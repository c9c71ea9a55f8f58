"""What estimators and models share: their state in two arrays, and the ways to read it."""

from uloopid import _backend
from uloopid.kernels.layout import (
    BUSY,
    COUNT,
    ERROR_AT,
    OUTPUTS,
    REJECTED,
    SETTINGS,
    N,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from uloopid.kernels.types import Buffer, Floats, Ints


def plug_heap() -> bool:
    """On lists, make one float after an update, to fill the gap that the kernels' frames left.

    Otherwise MicroPython puts the next update's frames in that gap too, and searches the heap from
    there for every update's first float, which can treble the time.
    """
    return _backend.NATIVE or not float(0)


class Learner:
    """Subclasses set `_f`, `_k` and `_kernels`."""

    _f: "Floats"
    _k: "Ints"
    _kernels: "Any"
    _update: "Any"

    @property
    def theta(self) -> "Any":
        """The parameters, as a fresh list; with several outputs, one list for each."""
        n = self._k[N]
        flat = [0.0] * (n * self._k[OUTPUTS])
        self.read_into(flat)
        return self._by_output([flat[at : at + n] for at in range(0, len(flat), n)])

    @property
    def error(self) -> "Any":
        """The last y, less the prediction made before it was learned from."""
        at = self._k[ERROR_AT]
        return self._by_output(list(self._f[at : at + self._k[OUTPUTS]]))

    @property
    def count(self) -> int:
        """How many updates were accepted."""
        return self._k[COUNT + 1] * 1_000_000_000 + self._k[COUNT]

    @property
    def rejected(self) -> int:
        """How many updates were refused for a NaN, an infinity or an overflow."""
        return self._k[REJECTED + 1] * 1_000_000_000 + self._k[REJECTED]

    def read_into(self, buffer: "Buffer") -> None:
        """Copy `theta`, output after output, without allocating."""
        count = -1
        # Copy again where an interrupt has run an update meanwhile.
        while count != self._k[COUNT]:
            count = self._k[COUNT]
            if not self._kernels.read(self._f, self._k, buffer):
                self._check()
                raise ValueError("buffer is shorter than theta")

    def reset(self) -> None:
        """Forget everything but the settings."""
        self._k[BUSY] = 1
        for f, k in self._arrays():
            for i in range(SETTINGS, len(f)):
                f[i] = 0.0
            for i in range(k is self._k, N):
                k[i] = 0
        self._start()
        self._k[BUSY] = 0

    def save(self) -> bytes:
        """The whole state, for `restore`."""
        from uloopid._saved_state import save

        return save(self)

    def restore(self, data: bytes) -> None:
        """Continue from saved state. Raises ValueError, and changes nothing, if it does not fit."""
        from uloopid._saved_state import restore

        restore(self, data)

    def _arrays(self) -> "list[tuple[Floats, Ints]]":
        return [(self._f, self._k)]

    def _start(self) -> None:
        """Set whatever does not start at zero."""

    def _by_output(self, values: "list[Any]") -> "Any":
        return values if len(values) > 1 else values[0]

    def _check(self, name: str = "", signal: "Any" = None, length: int = 1) -> None:
        if self._k[BUSY]:
            raise RuntimeError("an update was interrupted: call reset() or restore()")
        if length > 1 and len(signal) != length:
            raise ValueError("%s must hold %d values" % (name, length))
