"""How honest `FormulaRegressor` is about new rows, on model-written problems.

    python -m benchmarks.estimates [--effort 1] [--trials 4]

For the chosen and the longest formula, it prints the RMSE on the fitted rows and the estimate, as
shares of the true RMSE on 5,000 new rows, and then how many of those lie in the 95% intervals.
"""

import argparse

import numpy as np

from sratlas import FormulaRegressor

PROBLEMS = {
    "noise alone, 10 columns": (10, 1.0, lambda x: 0 * x[0]),
    "a weak line, 20 columns": (20, 1.0, lambda x: x[0] - 0.5 * x[1]),
    "a law, 3 columns": (3, 0.1, lambda x: 3.2 * x[0] / (0.7 + x[1])),
    "no short law, 4 columns": (4, 0.2, lambda x: np.abs(x[0] - x[1]) + np.maximum(x[2], 2) * x[3]),
}
"""Each has its number of columns, the size of its noise, and its function."""
ROWS = 20, 100, 200


def trial(name: str, rows: int, seed: int, effort: float) -> list[float]:
    columns, noise, function = PROBLEMS[name]
    random = np.random.default_rng(seed)
    X = random.uniform(1, 3, (rows + 5000, columns))
    y = function(X.T) + noise * random.standard_normal(len(X))
    model = FormulaRegressor(effort=effort).fit(X[:rows], y[:rows])
    X, y, ratios = X[rows:], y[rows:], []
    for formula in (model.formula_, model.front_[-1]):
        true = np.sqrt(np.nanmean((formula.predict(X) - y) ** 2))
        ratios += [formula.rmse / true, formula.new_rmse / true]
    low, high = model.predict_interval(X)
    return [*ratios, np.mean((low <= y) & (y <= high))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--trials", type=int, default=4)
    options = parser.parse_args()
    print("| problem | rows | chosen: fitted | estimate | longest: fitted | estimate | inside |")
    print("|---" * 7 + "|")
    for at, name in enumerate(PROBLEMS):
        for rows in ROWS:
            seeds = range(100 * at + rows, 100 * at + rows + options.trials)
            *ratios, inside = np.median(
                [trial(name, rows, s, options.effort) for s in seeds], axis=0
            )
            cells = " | ".join(f"{ratio:.2f}" for ratio in ratios)
            print(f"| {name} | {rows} | {cells} | {inside:.0%} |", flush=True)


if __name__ == "__main__":
    main()
