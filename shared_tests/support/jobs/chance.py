"""Seeded draws for the jobs' plants."""

import math
from random import random


def between(low, high):
    """Uniform in the logarithm."""
    return low * (high / low) ** random()


def noise(deviation):
    return deviation * math.sqrt(-2 * math.log(1 - random())) * math.cos(2 * math.pi * random())
