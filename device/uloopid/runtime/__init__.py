"""The loop, telemetry, saved state and the choice of kernels."""
