"""System identification on numpy: the reference for the device package."""
