"""Estimators: rows in, parameters out. They know nothing of time series."""
