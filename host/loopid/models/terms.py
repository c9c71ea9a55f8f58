"""Polynomial terms such as "u[t-2]*y[t-1]^2", as text and as products of past samples."""

import re
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from loopid.arguments import Array
from loopid.models.signals import Record, Sample, past

Term = tuple[Sample, ...]
"""A factor for each power; the constant has none."""

MAX_DEGREE = 20
MAX_INPUTS = 9999
_FACTOR = re.compile(r"(y|e|u)([1-9]\d{0,3})?\[t(?:-(\d{1,6}))?\](?:\^([1-9]\d?))?", re.ASCII)


def parse_term(text: str) -> Term:
    """The factors of "1", "y[t-1]", "u2[t]*y[t-1]^2", "e[t-1]" and the like."""
    if not isinstance(text, str):
        raise ValueError(f"a term must be text, such as 'y[t-1]', not {text!r:.40}")
    if text.strip() == "1":
        return ()
    factors: list[Sample] = []
    for part in text.replace(" ", "").split("*"):
        match = _FACTOR.fullmatch(part)
        if match is None or (match[1] != "u" and match[2]):
            raise ValueError(f"the term {text!r:.80} is not a product such as 'u[t-2]*y[t-1]^2'")
        sample = Sample(match[1], int(match[2] or 1) - 1, int(match[3] or 0))
        if sample.lag == 0 and sample.signal != "u":
            raise ValueError(f"the term {text!r:.80} needs a lag of at least 1 on {sample.signal}")
        factors += [sample] * int(match[4] or 1)
        if len(factors) > MAX_DEGREE:
            raise ValueError(f"the term {text!r:.80} has a degree above {MAX_DEGREE}")
    return tuple(sorted(factors))


def format_term(term: Term, inputs: int) -> str:
    parts = []
    for sample, repeats in groupby(sorted(term)):
        power = len(list(repeats))
        name = sample.name(inputs if sample.signal == "u" else 1)
        parts.append(name if power == 1 else f"{name}^{power}")
    return "*".join(parts) or "1"


def term_columns(record: Record, terms: Sequence[Term], first: int) -> Array:
    """The value of each term, as (terms, rows), for t from `first` on."""
    columns = np.ones((len(terms), len(record.y) - first))
    for values, term in zip(columns, terms, strict=True):
        for signal, channel, lag in term:
            values *= past(getattr(record, signal)[:, channel], lag, first)
    return columns
