"""The parts of `loopid fit`: choosing columns, and presenting a model."""
