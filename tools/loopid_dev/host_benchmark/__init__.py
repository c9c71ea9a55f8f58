"""Speed, memory and accuracy of the host package: `python -m loopid_dev.host_benchmark`."""
