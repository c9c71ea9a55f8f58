"""The parts of `SelfTuningPID` and `design_pid` that are ordinary Python."""
