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
_NEXT = ("run_loop", "Ticker", "PRBS", "SlowPWM", "ProcessModel", "Telemetry", "SelfTuningPID")
FEATURES = tuple(
    name for name in dict.fromkeys([*ESSENTIALS, *_NEXT, *MODULES, *HOMES]) if name not in ALWAYS
)
