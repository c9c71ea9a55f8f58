"""Makes the golden vectors from the host reference: `python -m loopid_dev.golden`."""
