"""The public data sets, read from a folder, and their splits."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve
from sklearn.model_selection import train_test_split

TEN_SETS = [
    "ionosphere",
    "sonar",
    "wdbc",
    "heart_statlog",
    "german_credit",
    "qsar_biodeg",
    "spambase",
    "phoneme",
    "magic",
    "mammography",
]
BUSINESS_TABLES = ["adult", "ai4i", "bank", "claims_fraud", "hmeq", "sick", "taiwan_default", "telco"]


def load(data, name):
    """Numeric columns, with categories one-hot, and 1 for the rarer class."""
    table = pd.read_csv(next(Path(data).glob(f"{name}.csv*"))).dropna()
    labels = table.pop("label")
    return pd.get_dummies(table).to_numpy(float), (labels == labels.value_counts().idxmin()).to_numpy(int)


def split(X, y, seed, most=3000):
    """A stratified 70/30 split with at most ``most`` training rows."""
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)
    return X_train[:most], y_train[:most], X_test, y_test


def tpr_at(y, scores, cap):
    """The greatest tpr that a threshold on these scores has with an fpr of at most ``cap``."""
    fpr, tpr, _ = roc_curve(y, scores, drop_intermediate=False)
    return float(np.max(tpr[fpr <= cap]))


def load_table(data, name):
    """The columns as they are, with their categories and gaps; and 1 for the rarer class."""
    table = pd.read_csv(next(Path(data).glob(f"{name}.csv*")))
    labels = table.pop("label")
    return table, (labels == labels.value_counts().idxmin()).to_numpy(int)


def text_columns(table):
    return [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]
