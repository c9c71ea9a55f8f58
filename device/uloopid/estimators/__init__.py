"""Rows in, parameters out."""
