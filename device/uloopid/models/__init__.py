"""Signals in, a plant out."""
