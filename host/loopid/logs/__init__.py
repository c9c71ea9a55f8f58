"""Reading logs as people save them: `read_log` gives columns, `time_base` gives their clock."""

from loopid.logs.log import Log, LogError, Skipped
from loopid.logs.reader import read_log
from loopid.logs.timebase import TimeBase, time_base

__all__ = ["Log", "LogError", "Skipped", "TimeBase", "read_log", "time_base"]
