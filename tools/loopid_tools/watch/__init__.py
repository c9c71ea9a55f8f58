"""`loopid watch`: from a running loop's telemetry to a live view, a recording and a picture."""
