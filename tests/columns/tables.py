"""Tables whose signal is in codes, dates, words or lists. Each has the same truth for any seed."""

import numpy as np
import pandas as pd
from scipy import sparse, special
from sklearn.metrics import roc_auc_score

_TRUTH = np.random.default_rng(99)
MERCHANT_RISK, CARD_RISK = _TRUTH.normal(0, 1.5, (2, 3000))
WORDS = np.array(["".join(letters) for letters in _TRUTH.choice(list("abcdefghij"), (400, 6))])
DIRECTION = _TRUTH.normal(size=12) / 2


def labelled(table, log_odds, rng):
    return pd.DataFrame(table).assign(label=(rng.random(len(log_odds)) < special.expit(log_odds)).astype(int))


def zipf(rng, levels, n):
    shares = 1 / np.arange(10, levels + 10)
    return rng.choice(levels, n, p=shares / shares.sum())


def merchants(n=4000, seed=0, levels=300):
    rng = np.random.default_rng(seed)
    merchant, x = zipf(rng, levels, n), rng.normal(size=n).round(3)
    return labelled({"merchant": [f"Shop {m}" for m in merchant], "x": x}, MERCHANT_RISK[merchant] + x / 2 - 1, rng)


def cards(n=5000, seed=0):
    """A merchant is used with three kinds of card. Only the pair bears on the label."""
    rng = np.random.default_rng(seed)
    merchant, kind = rng.integers(0, 100, n), rng.integers(0, 3, n)
    table = {"merchant": [f"m{m}" for m in merchant], "issuer": [f"c{c}" for c in (merchant + 7 * kind) % 100]}
    risks = CARD_RISK[:300].reshape(100, 3)
    return labelled(table, 1.5 * (risks - risks.mean(axis=1, keepdims=True))[merchant, kind] - 1, rng)


def payments(n=2500, seed=0, days=60, start="2024-01-01"):
    """Nights and Sundays are risky."""
    rng = np.random.default_rng(seed)
    paid = pd.Timestamp(start) + pd.to_timedelta(rng.integers(0, days * 86_400, n), unit="s")
    x, is_night = rng.normal(size=n).round(3), (paid.hour >= 22) | (paid.hour < 4)
    return labelled({"paid": paid.astype(str), "x": x}, 2.5 * is_night + 1.5 * (paid.day_of_week == 6) + x / 2 - 2, rng)


def messages(n=1200, seed=0):
    rng = np.random.default_rng(seed)
    words = [zipf(rng, len(WORDS), rng.integers(3, 15)) for _ in range(n)]
    log_odds = np.array([3 * np.isin(own, [3, 8, 13, 20]).sum() - 2.5 for own in words])
    return labelled({"message": [" ".join(WORDS[own]).capitalize() + "." for own in words]}, log_odds, rng)


def embeddings(n=800, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, len(DIRECTION))).round(4)
    return labelled({"embedding": X.tolist(), "x": rng.normal(size=n).round(3)}, X @ DIRECTION - 1, rng)


def counts(n=1500, seed=0, width=2000):
    """A sparse matrix, and its labels."""
    rng = np.random.default_rng(seed)
    rows = np.repeat(np.arange(n), 12)
    X = sparse.csr_array((np.ones(len(rows)), (rows, zipf(rng, width, len(rows)))), shape=(n, width))
    return X, (rng.random(n) < special.expit(X[:, :40] @ MERCHANT_RISK[:40] - 1)).astype(int)


def auc(model, table):
    return roc_auc_score(table.label, model.decision_function(table))
