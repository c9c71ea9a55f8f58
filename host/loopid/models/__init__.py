"""Models: signals to rows, and parameters to difference equations."""
