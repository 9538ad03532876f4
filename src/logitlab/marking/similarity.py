"""Ordering texts so that neighbours are alike. It helps a reader, and proposes no mark."""

import re
from collections import Counter
from typing import Any

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy

_MAX_CLUSTERED = 400
_MAX_TEXT = 5000


def similar_order(texts: list[str]) -> list[int]:
    """Return the texts' positions in that order, found by TF-IDF and hierarchical clustering."""
    return list(map(int, _ordered(_weights(texts), np.arange(len(texts))))) if texts else []


def _weights(texts: list[str]) -> Any:
    columns: dict[str, int] = {"": 0}
    rows, places, counts = [], [], []
    for row, text in enumerate(texts):
        for word, count in Counter(["", *re.findall(r"\w+", text[:_MAX_TEXT].casefold())]).items():
            rows.append(row)
            places.append(columns.setdefault(word, len(columns)))
            counts.append(count)
    rarity = 1 + np.log(len(texts) / np.bincount(places))
    values = (1 + np.log(counts)) * rarity[places]
    lengths = np.sqrt(np.bincount(rows, values**2))
    return sparse.csr_array((values / lengths[rows], (rows, places)))


def _ordered(weights: Any, rows: Any) -> Any:
    """Clustering takes quadratic time, so a large set is first halved along its widest spread."""
    some = weights[rows]
    if len(rows) > _MAX_CLUSTERED:
        spread = np.random.default_rng(0).normal(size=len(rows))
        for _ in range(15):
            spread = some @ (some.T @ (spread - spread.mean()))
            spread /= np.abs(spread).max() or 1
        halves = np.array_split(rows[np.argsort(spread, kind="stable")], 2)
        return np.concatenate([_ordered(weights, half) for half in halves])
    if len(rows) < 3:
        return rows
    distances = (1 - (some @ some.T).toarray()).clip(0)[np.triu_indices(len(rows), 1)]
    tree = hierarchy.linkage(distances, "average", optimal_ordering=True)
    return rows[hierarchy.leaves_list(tree)]
