"""Benchmarks, simulated plants and the vectors' generator. None of it ships."""
