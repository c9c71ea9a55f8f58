"""Reports a running loop to `loopid watch`. docs/watch.md gives the format."""

from array import array
from io import BytesIO
from struct import pack_into

from uloopid.runtime.clock import period_us
from uloopid.runtime.lines import (
    DESCRIBE,
    READ_MODEL,
    READ_WORDS,
    REPEAT,
    STATUS,
    Lines,
    Report,
    offer,
    queue_status,
    stage,
)
from uloopid.runtime.link import shared_link

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MOST_LOOPS = 64  # their numbers are then used again
GROUPS = ("gains", "a", "b", "c", "offset", "theta", "process")
PROCESS = ("gain", "time_constant", "dead_time", "friction")
# Overruns, the period in us, how many floats each group has, the delay and the decimation.
STATUS_HEAD = "<II7BII"
_HEAD_BYTES = 23
_US_PER_READ = 2000  # the link then drains its input far quicker than a watch fills it
_MOST_PARAMETERS = 32
_TEXT_BYTES = 4 * (STATUS - 3 - _MOST_PARAMETERS) - _HEAD_BYTES - 1


class Telemetry:
    """Offers each tick's signals, and the model and state twice a second.

        telemetry = Telemetry(dt, model, name="left")
        telemetry.send(setpoint, u, y)  # on every tick

    Nothing is printed until `loopid watch` asks. A sample that a watch is too slow for is counted
    in `dropped`. `baud` is the rate of a console on a UART (115200 by default on ESP32).
    """

    def __init__(
        self,
        dt: float,
        model: "Any" = None,
        controller: "Any" = None,
        baud: "int | None" = None,
        name: str = "",
    ) -> None:
        if not isinstance(name, str) or len(name) > 24 or "\n" in name:
            raise ValueError("name must be one line of at most 24 characters")
        period = period_us(dt)
        self._model, self._controller, self._name = model, controller, name
        self._link = link = shared_link()
        if baud is not None:
            link.set_baud(baud)
        self._lines: Lines = link.lines
        self._report: Report = Report(link.loops % MOST_LOOPS, period)
        link.loops += 1
        link.period = max(link.period, period)
        link.reads = 4 + period // _US_PER_READ
        self._status = memoryview(self._report.status)  # type: ignore[arg-type]
        self._stream = BytesIO(bytearray(4 * STATUS))
        self._head = bytearray(_HEAD_BYTES)
        self._fits: int | None = None
        self._lay_out(model)

    @property
    def dropped(self) -> int:
        return self._report.dropped

    def send(self, setpoint: "Any", u: "Any", y: "Any", ticks: int = 1, overruns: int = 0) -> None:
        """Report one tick. `ticks` is how many have passed since the last, as Ticker.wait says."""
        # Short calls throughout: MicroPython puts a frame of over 11 words on the heap.
        stage(self._report, setpoint, u, y)
        if offer(self._report, self._lines, ticks):
            if self._report.job:
                self._describe(overruns)
            else:
                self._link.serve()

    def _describe(self, overruns: int) -> None:
        job = self._report.job
        if job != READ_WORDS:
            self._read_model()
        if job != READ_MODEL:
            self._read_words()
            if self._changed or overruns != self._overruns or self._report.age >= REPEAT:
                self._pack(overruns)
        if job == DESCRIBE:
            queue_status(self._report, self._lines)
            self._link.serve()

    def _read_model(self) -> None:
        model: Any = self._model or getattr(self._controller, "model", None)
        if model is not self._described:
            self._lay_out(model)
        if self._copies:
            model.read_into(self._parameters)
            self._changed = True
        elif self._is_process and model.fits != self._fits:
            self._fits = model.fits
            self._changed = True
            for i in range(len(PROCESS)):
                self._parameters[i] = getattr(model, PROCESS[i])

    def _read_words(self) -> None:
        source = self._controller
        model = self._described
        state = getattr(source, "state", "running")
        if state == "running" and self._judges:
            state = "holding" if model.holding else "ready" if model.ready else "identifying"
            source = model
        reason = getattr(source, "reason", "")
        gains = getattr(self._controller, "gains", None)
        if state != self._state or reason != self._reason or gains != self._said_gains:
            self._say(state, reason, gains)

    def _say(self, state: str, reason: str, gains: "Any") -> None:
        """Only on a change, since this allocates."""
        self._state, self._reason, self._said_gains = state, reason, gains and gains[:]
        self._fits = None
        self._changed = True
        self._overruns = 0
        self._gains = array("f", (gains or ())[:3])
        text = "%s\n%s\n%s" % (self._name, state, reason or "")
        self._text = text.encode()[:_TEXT_BYTES] + b"\0"
        pack_into(
            STATUS_HEAD, self._head, 0, 0, self._report.period, len(self._gains), *self._shape
        )

    def _pack(self, overruns: int) -> None:
        if overruns != self._overruns:
            pack_into("<I", self._head, 0, overruns)
            self._overruns = overruns
        self._changed = False
        stream = self._stream
        stream.seek(0)
        size = stream.write(self._head) + stream.write(self._gains)
        size += stream.write(self._sent_parameters) + stream.write(self._text)
        stream.seek(0)
        stream.readinto(self._status)
        self._report.size = (size + 3) // 4
        self._report.sent = 0
        self._report.age = 0

    def _lay_out(self, model: "Any") -> None:
        """Once for each model, so that a status costs one copy of the parameters."""
        self._described = model
        self._copies, self._judges = hasattr(model, "read_into"), hasattr(model, "ready")
        self._is_process = hasattr(model, "fits")
        values = getattr(model, "theta", [])
        if values and isinstance(values[0], list):
            values = [value for output in values for value in output]
        self._shape = 0, 0, 0, 0, min(len(values), _MOST_PARAMETERS), 0, 0, 0
        if self._is_process:
            values, self._shape = [0] * len(PROCESS), (0, 0, 0, 0, 0, len(PROCESS), 0, 0)
        elif (b := getattr(model, "b", None)) and not isinstance(b[0], list):
            a, c = model.a, getattr(model, "c", [])
            if len(a + b + c) < _MOST_PARAMETERS:
                values = a + b + c + [model.offset]
                decimate = getattr(model, "decimate", 1)
                self._shape = len(a), len(b), len(c), 1, 0, 0, model.delay, decimate
        self._parameters = array("f", values)
        self._sent_parameters = memoryview(self._parameters)[:_MOST_PARAMETERS]
        self._say("", "", None)
