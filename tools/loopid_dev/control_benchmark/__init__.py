"""SelfTuningPID on seeded random plants, beside relay autotuning."""
