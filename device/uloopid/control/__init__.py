"""A plant in, a drive out."""
