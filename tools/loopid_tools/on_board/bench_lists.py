"""The baseline that runs everywhere: RLS as a textbook gives it, written with care for speed."""


class TextbookRLS:
    """g = P x / (lambda + x'P x);  theta += g (y - x'theta);  P = (P - g x'P) / lambda."""

    def __init__(self, n: int, forgetting: float) -> None:
        self.theta = [0.0] * n
        self.P = [[100.0 if i == j else 0.0 for j in range(n)] for i in range(n)]
        self.Px = [0.0] * n
        self.forgetting = forgetting

    def update(self, x: "list[float]", y: float) -> None:
        theta, P, Px = self.theta, self.P, self.Px
        n = len(theta)
        denominator = self.forgetting
        growth = 1 / denominator
        for i in range(n):
            row = P[i]
            total = 0.0
            for j in range(n):
                total += row[j] * x[j]
            Px[i] = total
            denominator += x[i] * total
            y -= x[i] * theta[i]
        for i in range(n):
            row = P[i]
            g = Px[i] / denominator
            theta[i] += g * y
            for j in range(n):
                row[j] = (row[j] - g * Px[j]) * growth
