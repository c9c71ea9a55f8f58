"""Speed, memory and accuracy of the host package: `python -m loopid_tools.host_benchmark`."""
