"""What a user can choose to install: the package's public names."""

import uloopid

MOST_FILES = 35  # a pyboard erases whole sectors to close each one

# The module of each name, as the package itself lists them.
HOMES = {
    name: f"{uloopid.__name__}.{module}"
    for name, module in (entry.split(":") for entry in uloopid._HOMES.split())
    if __import__("importlib.util").util.find_spec(f"uloopid.{module}")  # until all are written
}
ALWAYS = ("NATIVE", "NATIVE_REASON")
MODULES = ("design",)  # that the manual imports from

# In the order in which they are given room on a small filesystem.
ESSENTIALS = ("RLS", "ARX", "PID", "FixedMemoryLS", "NLMS", "PolyFit")
SELF_TUNING = ("RLS", "ARX", "PID", "run_loop", "ProcessModel", "SelfTuningPID", "Telemetry")
_SMALL = ("run_loop", "Ticker", "PRBS", "SlowPWM")
FEATURES = tuple(
    name for name in dict.fromkeys([*ESSENTIALS, *_SMALL, *SELF_TUNING, *MODULES, *HOMES]) if name not in ALWAYS
)

# Whose heap the linker spares, where it must choose: that of a small program's one class, and not
# that of what is only used beside a larger one. The others count as 1.
IMPORTANCE = {"RLS": 4.0, "ARX": 2.0, "PID": 2.0, "ProcessModel": 2.0}
IMPORTANCE |= dict.fromkeys([*ALWAYS, "PRBS", "SlowPWM", "Ticker", "run_loop_async"], 0.2)
