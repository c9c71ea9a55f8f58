"""Code in the kernel subset that the compiler brings along. It also runs as plain Python."""
