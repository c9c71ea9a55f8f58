"""What has been heard from a board so far. It records as it hears."""

import re
import time
from collections import deque
from pathlib import Path

from loopid_tools.watch.decoder import Decoder, Sample, Status
from loopid_tools.watch.recording import Recording
from uloopid.runtime.lines import TICK_MASK

# A tick count that falls back is a wrap if it is this near to where it was, or else a restart.
_LONGEST_GAP_OVER_A_WRAP = 1 << 24
_MOST_WAITING = 100_000
_RECENT_SAMPLES = 600
_RECENT_LINES = 4


class Run:
    """One loop, from its start on the board to its end. Its recording is named after `path`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.recording: Recording | None = None
        self.status: Status | None = None
        self.tick: int | None = None
        self.missed = 0
        self.heard_at = time.monotonic()
        self.recent: deque[Sample] = deque(maxlen=_RECENT_SAMPLES)
        # Only a status tells the sample time, which the first row needs.
        self._waiting: deque[tuple[int, Sample]] = deque(maxlen=_MOST_WAITING)

    def continues_with(self, event: Sample | Status) -> bool:
        if isinstance(event, Status):
            known = self.status or event
            return (event.period_us, event.name) == (known.period_us, known.name)
        if self.tick is None or event.tick > self.tick & TICK_MASK:
            return True
        return 0 < (event.tick - self.tick) & TICK_MASK < _LONGEST_GAP_OVER_A_WRAP

    def take_sample(self, sample: Sample) -> None:
        tick = sample.tick
        if self.tick is not None:
            passed = (tick - self.tick) & TICK_MASK
            self.missed += passed - 1
            tick = self.tick + passed
        self.tick = tick
        self.heard_at = time.monotonic()
        self.recent.append(sample)
        if self.recording:
            self.recording.write(tick, sample)
        else:
            self._waiting.append((tick, sample))

    def take_status(self, status: Status) -> None:
        self.status = status
        if self.recording:
            self.recording.set_status(status)
        elif self._waiting:
            suffix = re.sub(r"\W+", "-", f" {status.name}").rstrip("-")[:32]
            self.recording = Recording(self._path.with_stem(self._path.stem + suffix), status)
            while self._waiting:
                self.recording.write(*self._waiting.popleft())

    def close(self) -> None:
        if self.recording:
            self.recording.close()


class Session:
    """`runs` holds the latest run of each loop, by its number on the board."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.decoder = Decoder()
        self.runs: dict[int, Run] = {}
        self.recordings: list[Recording] = []
        self.printed: deque[str] = deque(maxlen=_RECENT_LINES)
        self.started_at = time.monotonic()

    def feed(self, data: bytes) -> bool:
        """True if that ended a burst of telemetry, so that the board may be asked for more."""
        before = self.decoder.heard + self.decoder.damaged
        for event in self.decoder.feed(data):
            if isinstance(event, str):
                self.printed.append(event)
            else:
                self._take(event)
        for run in self.runs.values():
            if run.recording:
                run.recording.flush()
        return self.decoder.heard + self.decoder.damaged > before and self.decoder.between_lines

    def close(self) -> None:
        for run in self.runs.values():
            run.close()

    def _take(self, event: Sample | Status) -> None:
        run = self.runs.get(event.loop)
        if run is None or not run.continues_with(event):
            if run:
                run.close()
            run = self.runs[event.loop] = Run(self._path)
        if isinstance(event, Sample):
            run.take_sample(event)
            return
        recorded = run.recording
        run.take_status(event)
        if run.recording and not recorded:
            self.recordings.append(run.recording)
