"""The `loopid` command and everything behind it."""
