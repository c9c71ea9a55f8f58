"""What has been heard from a board so far. It records as it hears."""

import time
from collections import deque
from pathlib import Path

from loopid_tools.watch.decoder import Decoder, Sample, Status
from loopid_tools.watch.recording import Recording
from uloopid.runtime.telemetry import TICK_MASK

# A tick count that falls back is a wrap if it is this near to where it was, or else a restart.
_LONGEST_GAP_OVER_A_WRAP = 1 << 24
_MOST_WAITING = 100_000
_RECENT_SAMPLES = 600
_RECENT_LINES = 4


class Session:
    """Each run of the board's program gets a recording of its own, named after `path`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.decoder = Decoder()
        self.recordings: list[Recording] = []
        self.printed: deque[str] = deque(maxlen=_RECENT_LINES)
        self.missed = 0
        self.heard_at = time.monotonic()
        self._start_run()

    def _start_run(self) -> None:
        self.recording: Recording | None = None
        self.status: Status | None = None
        self.tick: int | None = None
        self.recent: deque[Sample] = deque(maxlen=_RECENT_SAMPLES)
        # Only a status tells the sample time, which the first row needs.
        self._waiting: deque[tuple[int, Sample]] = deque(maxlen=_MOST_WAITING)

    def feed(self, data: bytes) -> None:
        for event in self.decoder.feed(data):
            if isinstance(event, Sample):
                self._take_sample(event)
            elif isinstance(event, Status):
                self._take_status(event)
            else:
                self.printed.append(event)
        if self.recording:
            self.recording.flush()

    def close(self) -> None:
        if self.recording:
            self.recording.close()

    def _take_sample(self, sample: Sample) -> None:
        tick = sample.tick
        if self.tick is not None:
            passed = (tick - self.tick) & TICK_MASK
            if tick > self.tick & TICK_MASK or 0 < passed < _LONGEST_GAP_OVER_A_WRAP:
                self.missed += passed - 1
                tick = self.tick + passed
            else:
                self.close()
                self._start_run()
        self.tick = tick
        self.heard_at = time.monotonic()
        self.recent.append(sample)
        if self.recording:
            self.recording.write(tick, sample)
        else:
            self._waiting.append((tick, sample))

    def _take_status(self, status: Status) -> None:
        if self.recording and status.period_us != self.recording.period_us:
            self.close()
            self._start_run()
        self.status = status
        if self.recording:
            self.recording.set_status(status)
        elif self._waiting:
            self.recording = Recording(self._path, status)
            self.recordings.append(self.recording)
            while self._waiting:
                self.recording.write(*self._waiting.popleft())
