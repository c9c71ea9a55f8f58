"""Formats that a program defines, one to a file. Any other text goes to `loopid.logs.text`."""
