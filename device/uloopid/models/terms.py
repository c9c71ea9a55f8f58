"""A model's terms, each a product of past samples, and the estimator's columns that they become.

In a linear model, each lag of a signal enters as its difference from the next older one, and the
target is y[t] - y[t-1]. That is the same least squares problem, but neighbouring samples subtract
exactly, so neither an operating point nor fast sampling costs digits.
"""

from uloopid.kernel import integers, vector
from uloopid.models.sampling import Sampler, slot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Integers, Vector

    Products = list[list[tuple[int, int]]]  # each term's factors, as (channel, lag)


class Terms:
    """In the order of the user's `theta`, which for a linear model is a, b, c and the offset."""

    n: int
    highest_power: int
    a_count: int  # these terms are minus an output, as a is on the left of the equation
    c_at: int
    nc: int
    column: "Integers"
    older: "Integers"  # the term that is taken from this one to make its column, or -1
    inputs_at: "Integers"  # the first column of each input, and then n
    delayed: "Integers"  # whether each input takes a sample or more to act
    term: "Integers"  # for each factor of each term
    channel: "Integers"
    lag: "Integers"
    sample: "Vector"
    partial: "Vector"  # the derivative of its term by it

    def __init__(self, products: "Products", r: int, m: int, orders: "tuple[int, ...]") -> None:
        """`orders` is (na, nb, nc) for a linear model, and otherwise zeros."""
        self.n = n = len(products)
        self.highest_power = max(len(product) for product in products)
        self.a_count = m * orders[0]
        self.c_at = self.a_count + r * orders[1]
        self.nc = orders[2]
        self.column = integers(n)
        self.older = integers(n)
        self.inputs_at = integers(r + 1)
        self.delayed = integers(r)
        count = sum(len(product) for product in products)
        self.term = integers(count)
        self.channel = integers(count)
        self.lag = integers(count)
        self.sample = vector(count)
        self.partial = vector(count)

        # The constant goes first and the inputs last: they explain what they add to the rest.
        ranks, f = [], 0
        for p, product in enumerate(products):
            rank = max([j + 1 if j < r else 0 for j, _ in product] + [-1])
            ranks.append((rank, p % m if p < self.a_count else m, p))
            older, end = (p + m, self.a_count) if p < self.a_count else (p + r, self.c_at)
            self.older[p] = older if older < end else -1
            for channel, lag in product:
                self.term[f], self.channel[f], self.lag[f] = p, channel, lag
                f += 1
        for column, rank_and_term in enumerate(sorted(ranks)):
            self.column[rank_and_term[2]] = column
        for j in range(r + 1):
            self.inputs_at[j] = sum(each[0] <= j for each in ranks)
        for j in range(r):
            self.delayed[j] = not any((j, 0) in product for product in products)


def evaluate(terms: Terms, sampler: Sampler, values: "Vector") -> None:
    """Each term's value at the newest sample, and its derivatives."""
    for p in range(terms.n):
        values[p] = -1.0 if p < terms.a_count else 1.0
    term, sample, partial = terms.term, terms.sample, terms.partial
    for f in range(len(terms.term)):
        sample[f] = sampler.ring[slot(sampler, terms.channel[f], terms.lag[f])]
        partial[f] = values[term[f]]
        values[term[f]] *= sample[f]
    if terms.highest_power > 1:
        later = 1.0
        for f in range(len(terms.term) - 2, -1, -1):
            later = later * sample[f + 1] if term[f + 1] == term[f] else 1.0
            partial[f] *= later


def to_columns(terms: Terms, values: "Vector", x: "Vector") -> None:
    column, older = terms.column, terms.older
    for p in range(terms.n):
        value = values[p] if older[p] < 0 else values[p] - values[older[p]]
        x[column[p]] = 0.0 - value if p < terms.a_count else value


def to_parameters(terms: Terms, theta: "Vector", output: int, parameters: "Vector") -> None:
    """From the estimator's theta to the user's."""
    column, older = terms.column, terms.older
    for p in range(terms.n - 1, -1, -1):
        parameters[p] = value = 0.0 - theta[column[p]] if p < terms.a_count else theta[column[p]]
        if older[p] >= 0:
            parameters[older[p]] -= value
    if terms.a_count > 0:
        parameters[output] -= 1.0
