"""Whether the stated rates hold on real tables, whatever their columns are called and however their rows are sorted.

The folder, or its subfolder ``wild``, has ``index.csv``. That gives each table's name, target and positive label, and
the column of its repeated people, if it has one. A table is judged on held-out rows, or on held-out people.
"""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import beta
from sklearn.metrics import roc_auc_score

import rocfront as rf
from benchmarks.timing import table

CAP, HELD_OUT, SORTS, NOTICEABLE_AUC = 0.1, 0.35, 3, 0.02
FORMS = ["published", "shuffled", "sorted", "renamed"]
TRUSTING = {"group": "none", "independent": True}


def split(rows, group, rng):
    """Training rows in their published order, held-out rows, and the cluster of each held-out row."""
    clusters = pd.factorize(rows[group], use_na_sentinel=False)[0] if group else np.arange(len(rows))
    is_held_out = (rng.random(clusters.max() + 1) < HELD_OUT)[clusters]
    return rows[~is_held_out], rows[is_held_out], clusters[is_held_out]


def is_clearly_over(flagged, clusters):
    """Whether the 95% lower bound of a rate is over the cap: Clopper and Pearson's, on the effective number of rows."""
    rate = flagged.mean()
    if rate <= CAP:
        return False
    variance = np.sum(np.bincount(clusters, flagged - rate) ** 2) / len(flagged) ** 2
    effective = min(len(flagged), rate * (1 - rate) / variance) if variance else len(np.unique(clusters))
    return bool(beta.ppf(0.05, rate * effective, (1 - rate) * effective + 1) > CAP)


def judge(train, test, clusters, target, **options):
    """Fit one rule, and measure it on the held-out rows. A refusal has no figures."""
    try:
        model = rf.fit(train, target=target, max_fpr=CAP, **options)
    except rf.InputError:
        return {"called": "refused"}

    scores, is_positive = model.decision_function(test, fill=True), test[target].to_numpy() == 1
    groups = [column["name"] for column in model.to_dict()["reading"]["columns"] if column["why"] == "the groups"]
    is_guaranteed = "guaranteed" in model.to_dict()["promise"] and model.certificate.guarantee == "exact"
    return {
        "called": "guaranteed" if is_guaranteed else "estimated",
        "broken": is_clearly_over(scores[~is_positive] > 0, clusters[~is_positive]),
        "stated": model.assessment.auc.value,
        "auc": roc_auc_score(is_positive, np.nan_to_num(scores)),
        "group": next(iter(groups), ""),
    }


def one_table(folder, entry):
    """The results of each form of one table."""
    warnings.simplefilter("ignore")
    rng, target, group = np.random.default_rng(0), entry["target"], entry["group"]
    rows = pd.read_csv(next(folder.glob(f"{entry['table']}.csv*")), dtype={target: str}).dropna(subset=target)
    rows[target] = (rows[target] == entry["positive"]) * 1
    train, test, clusters = split(rows, group, rng)
    shuffled = train.sample(frac=1, random_state=0)
    plain = {name: f"c{place}" for place, name in enumerate(rows, 1)}

    results = [
        ("published", judge(train, test, clusters, target)),
        ("shuffled", judge(shuffled, test, clusters, target)),
        ("renamed", judge(train.rename(columns=plain), test.rename(columns=plain), clusters, plain[target])),
    ]
    for name in rng.permutation(rows.columns.drop(target))[:SORTS]:
        results.append(("sorted", judge(shuffled.sort_values(name, kind="stable"), test, clusters, target)))
    if not group:
        results.append(("trusting", judge(train, test, clusters, target, **TRUSTING)))

    facts = {"table": entry["table"], "is_panel": bool(group)}
    return [
        result | facts | {"form": form, "found": result.get("group") in (group, plain.get(group, group))}
        for form, result in results
    ]


def share(flags):
    return f"{int(flags.sum())} of {len(flags)}"


def summary(fits, trusting, shuffled):
    """The figures of one form of the tables, by their titles."""
    panels, others = fits[fits.is_panel], fits[~fits.is_panel]
    baseline = trusting.loc[others.table].set_axis(others.index)
    loses_guarantee = (baseline.called == "guaranteed") & (others.called != "guaranteed")
    loses_auc = baseline.auc - others.auc > NOTICEABLE_AUC
    moves = (fits.auc - fits.table.map(shuffled.auc)).abs()
    return {
        "Refused": share(fits.called == "refused"),
        "Called guaranteed, and clearly broken": share(fits.broken[fits.called == "guaranteed"]),
        "Called estimated, and clearly broken": share(fits.broken[fits.called == "estimated"]),
        "Panels whose groups are found": share(panels.found),
        "Panels: stated AUC less the AUC on new people": f"{(panels.stated - panels.auc).mean():.3f}",
        f"Other tables that lose their guarantee, or {NOTICEABLE_AUC} of AUC": share(loses_guarantee | loses_auc),
        "Distance from the shuffled table's AUC: mean": f"{moves.mean():.3f}",
        "Distance from the shuffled table's AUC: greatest": f"{moves.max():.3f}",
    }


def main(data, *names):
    folder = Path(data) if Path(data, "index.csv").exists() else Path(data, "wild")
    index = pd.read_csv(folder / "index.csv", dtype=str, keep_default_na=False).to_dict("records")
    runs = Parallel(2)(delayed(one_table)(folder, entry) for entry in index if not names or entry["table"] in names)
    fits = pd.DataFrame([result for run in runs for result in run])

    trusting, shuffled = (fits[fits.form == form].set_index("table") for form in ("trusting", "shuffled"))
    figures = [summary(fits[fits.form == form], trusting, shuffled) for form in FORMS]
    table([f"Cap of {CAP:.0%}", *FORMS], [[title, *(each[title] for each in figures)] for title in figures[0]])
