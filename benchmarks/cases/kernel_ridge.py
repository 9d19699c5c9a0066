"""The kernel ridge solver beside SciPy's, scikit-learn's and himalaya's, on simulated rows of 300 features."""

import time
from functools import partial

import numpy as np

from benchmarks.case import Case

FEATURES, HIDDEN, NOISE = 300, 6, 0.1
SETTINGS = {"kernel": "rbf", "gamma": 1 / FEATURES, "alpha": NOISE**2}
SPLITS, PEER_SPLITS = 50, 2
EXACT_ROWS = 14_000


def simulate(n_rows, seed, dtype=np.float64):
    """Return features and three noisy targets, all driven by six hidden numbers."""
    mixing = np.random.default_rng(0).normal(size=(HIDDEN, FEATURES)) / np.sqrt(HIDDEN)
    random = np.random.default_rng(seed)
    hidden = random.normal(size=(n_rows, HIDDEN))
    X = np.empty((n_rows, FEATURES), dtype)
    for start in range(0, n_rows, 2000):
        signal = np.tanh(hidden[start : start + 2000] @ mixing)
        X[start : start + 2000] = signal + random.normal(scale=NOISE, size=signal.shape)
    a, b, c, d, e, f = hidden.T
    y = np.column_stack([np.sin(a) + b / 2, np.tanh(c * d), np.cos(e) * np.tanh(f)])
    return X, (y + random.normal(scale=NOISE, size=y.shape)).astype(dtype)


def scores(residuals):
    return {"held-out RMSE": f"{np.sqrt(np.mean(np.square(residuals))):.6f}"}


def scikit_learn(**settings):
    from sklearn.kernel_ridge import KernelRidge

    return KernelRidge(**SETTINGS | settings)


class InPlaceCholesky:
    """What a SciPy user writes in place of scikit-learn: one kernel matrix, overwritten by its factor."""

    def __init__(self, **settings):
        self.settings = SETTINGS | settings

    def kernel(self, X, Y):
        from sklearn.metrics.pairwise import rbf_kernel

        return rbf_kernel(X, Y, self.settings["gamma"])

    def fit(self, X, y):
        from scipy.linalg import cho_factor, cho_solve

        gram = self.kernel(X, X)
        gram.flat[:: len(X) + 1] += self.settings["alpha"]
        factor = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
        self.X, self.dual_coef = X, cho_solve(factor, y, check_finite=False)
        return self

    def predict(self, X):
        return self.kernel(X, self.X) @ self.dual_coef


def himalaya():
    from himalaya.kernel_ridge import KernelRidge

    # Its fastest solver. This stops after 100 steps, converged or not: see the error beside its time.
    parameters = {"gamma": SETTINGS["gamma"]}
    return KernelRidge(SETTINGS["alpha"], "rbf", parameters, solver="conjugate_gradient", warn=False)


def heliaster(**settings):
    from heliaster.kernel_ridge import KernelRidge

    return KernelRidge(**SETTINGS | settings)


def friedman(n_rows, seed, dtype=np.float64):
    """Return ten independent features and one target."""
    from sklearn.datasets import make_friedman1

    return tuple(part.astype(dtype) for part in make_friedman1(n_rows, noise=1, random_state=seed))


def fit_and_predict(make_model, dtype, folder, size, data=simulate):
    """Fit `size` rows and predict 3/7 as many, as in a 70/30 split. The best of two or more runs counts."""
    (X, y), (X_test, y_test) = data(size, 1, dtype), data(size * 3 // 7, 2, dtype)
    model = make_model()

    def job():
        seconds = []
        while len(seconds) < 2 or sum(seconds) < 1:
            start = time.perf_counter()
            predicted = model.fit(X, y).predict(X_test)
            seconds.append(time.perf_counter() - start)
        return {"seconds": min(seconds)} | scores(y_test - predicted)

    return job


def held_out_sets(size):
    random = np.random.default_rng(3)
    return [random.permutation(size)[: size * 3 // 10] for _ in range(SPLITS)]


def refit_each_split(folder, size):
    (X, y), sets, model = simulate(size, 1), held_out_sets(size)[:PEER_SPLITS], scikit_learn()
    model.fit(X[:200], y[:200]).predict(X[:200])  # or the first call's set-up would be scaled too

    def job():
        start = time.perf_counter()
        residuals = [
            y[test] - model.fit(np.delete(X, test, axis=0), np.delete(y, test, axis=0)).predict(X[test])
            for test in sets
        ]
        seconds = (time.perf_counter() - start) * SPLITS / PEER_SPLITS
        return {"seconds": seconds, "scaled from splits": PEER_SPLITS} | scores(residuals)

    return job


def all_splits_at_once(folder, size):
    from heliaster.kernel_ridge import hold_out_residuals

    (X, y), sets, model = simulate(size, 1), held_out_sets(size), heliaster()
    return lambda: scores(hold_out_residuals(model, X, y, sets)[:PEER_SPLITS])


def grid_search(X):
    """Return a five-fold search of four penalties, and three widths around scikit-learn's usual one."""
    from sklearn.model_selection import GridSearchCV

    usual_gamma = 1 / (X.shape[1] * X.var())
    settings = {"alpha": [1e-3, 1e-2, 1e-1, 1], "gamma": usual_gamma * np.array([0.1, 0.3, 1])}
    return GridSearchCV(scikit_learn(), settings, scoring="neg_mean_squared_error")


def default_search(X):
    from heliaster.kernel_ridge import KernelRidgeCV

    return KernelRidgeCV()


def tune(make_search, data, folder, size):
    """Choose the settings on `size` rows, fit them, and predict 2,000 other rows."""
    (X, y), (X_test, y_test) = data(size, 1), data(2000, 2)
    search = make_search(X)
    return lambda: scores(y_test - search.fit(X, y).predict(X_test))


def beyond_memory(most_rows, folder, size):
    X, y = simulate(min(size, most_rows), 1, np.float32)
    X_test, y_test = simulate(10_000, 2)
    model = heliaster(memory_limit=2e9, n_centres=2500)
    return lambda: scores(y_test - model.fit(X, y).predict(X_test)) | {"solver": model.solver_}


EXACT = {"SciPy in place": InPlaceCholesky, "scikit-learn float64": scikit_learn, "Python": heliaster}
CASES = [
    Case(
        "kernel-ridge-fit",
        "rows",
        {"small": 200, "usual": 2000, "large": EXACT_ROWS},
        {
            "SciPy in place": partial(fit_and_predict, InPlaceCholesky, np.float64),
            "scikit-learn float64": partial(fit_and_predict, scikit_learn, np.float64),
            "scikit-learn float32": partial(fit_and_predict, scikit_learn, np.float32),
            "himalaya float32": partial(fit_and_predict, himalaya, np.float32),
            "Python": partial(fit_and_predict, heliaster, np.float64),
        },
    ),
    Case(
        "kernel-ridge-between",
        "rows",
        {"small": 1000, "usual": 4000, "large": 6000},
        {name: partial(fit_and_predict, model, np.float64) for name, model in EXACT.items()},
    ),
    Case(
        "kernel-ridge-friedman",
        "rows",
        {"small": 2000, "usual": 6000, "large": EXACT_ROWS},
        {
            name: partial(fit_and_predict, partial(model, gamma=0.5, alpha=0.1), np.float64, data=friedman)
            for name, model in EXACT.items()
        },
    ),
    Case(
        "kernel-ridge-splits",
        "rows",
        {"small": 200, "usual": 2000, "large": 20_000},
        {"scikit-learn float64": refit_each_split, "Python": all_splits_at_once},
    ),
    *(
        Case(
            name,
            "rows",
            {"small": 1000, "usual": 3000, "large": 10_000},
            {
                "scikit-learn 5-fold search": partial(tune, grid_search, data),
                "Python": partial(tune, default_search, data),
            },
        )
        for name, data in {"kernel-ridge-tuning": simulate, "kernel-ridge-tuning-friedman": friedman}.items()
    ),
    Case(
        "kernel-ridge-tuning-nystrom",
        "rows",
        {"large": 50_000},
        {"Python": partial(tune, default_search, simulate)},
        has_peer=False,
    ),
    Case(
        "kernel-ridge-beyond-memory",
        "rows",
        {"usual": 100_000, "large": 1_000_000},
        {
            f"Python, on {EXACT_ROWS:,} rows": partial(beyond_memory, EXACT_ROWS),
            "Python, on all rows": partial(beyond_memory, np.inf),
        },
        has_peer=False,
    ),
]
