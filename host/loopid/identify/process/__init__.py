"""Fitting the process model: its candidates, the search among them, and its intervals."""
