"""Slow, obvious versions of the kernels, written from the formulas."""

import math
from collections import Counter
from itertools import product
from statistics import median

import networkx as nx
import numpy as np


def cascades_of(corpus):
    """Each cascade's events as dicts, with seconds ``t`` that never run backwards."""
    for rows in corpus.events.partition_by("root", maintain_order=True):
        events, latest = rows.to_dicts(), 0.0
        for event in events:
            event["t"] = latest = max(latest, (event["time"] - events[0]["time"]).total_seconds())
        yield events


def filled(events, column="followers"):
    known = [event[column] for event in events[1:] if event[column] is not None]
    counts = [event[column] for event in events]
    if known:
        counts = [median(known) if count is None else count for count in counts]
    return counts if None not in counts and any(counts) else [1] * len(events)


def _shares(weights):
    total = sum(weights)
    return np.array([weight / total if total else 1 / len(weights) for weight in weights])


def pdi(events, j, gamma=0.75, alpha=1.1):
    recency = [(events[j]["t"] - event["t"] + 0.1) ** -alpha for event in events[:j]]
    return gamma * _shares(filled(events)[:j]) + (1 - gamma) * _shares(recency)


def exponential(events, j):
    pairs = zip(filled(events), events[:j], strict=False)
    return _shares([max(f, 1) * math.exp(6.8e-5 * (e["t"] - events[j - 1]["t"])) for f, e in pairs])


def rule(events, j, follows, name, window, column):
    """The chosen place, or None for a fallback."""
    me = events[j]
    candidates = [
        i
        for i in range(j)
        if (pair := (me["user"], events[i]["user"])) in follows
        and (follows[pair] is None or follows[pair] <= me["time"])
    ]
    if not candidates:
        return None
    if name == "earliest":
        return candidates[0]
    recent = [i for i in candidates if round(me["t"] - events[i]["t"], 6) <= window]
    if name == "latest" or not recent:
        return candidates[-1]
    sign = 1 if name == "most-followed" else -1
    return max(recent, key=lambda i: (sign * filled(events, column)[i], i))


def matrices(trees):
    """For each cascade, the table of probabilities by child and parent that the model gives."""

    def job(batch, links):
        roots = batch.spread(batch.roots)
        columns = [
            links.probability(np.where(place < batch.position, roots + place, -1))
            for place in range(batch.sizes.max())
        ]
        table = np.column_stack(columns)
        return [table[r : r + n, :n] for r, n in zip(batch.roots, batch.sizes, strict=True)]

    return [matrix for batch in trees.map(job, "") for matrix in batch]


def every_tree(matrix):
    """Each possible tree as a graph from parent to child, with its probability."""
    options = [np.flatnonzero(row) for row in matrix[1:]]
    for parents in product(*options):
        graph = nx.DiGraph((int(parent), child) for child, parent in enumerate(parents, 1))
        graph.add_node(0)
        yield graph, math.prod(matrix[child, parent] for child, parent in enumerate(parents, 1))


def credit(events, graph):
    direct, downstream = Counter(), Counter()
    for user in {event["user"] for event in events} - {None}:
        own = [i for i, event in enumerate(events) if i and event["user"] == user]
        for tally, below in ((direct, nx.DiGraph.successors), (downstream, nx.descendants)):
            reached = {j for i in own for j in below(graph, i)}
            tally[user] = sum(events[j]["user"] != user for j in reached)
    return direct, downstream


def lost(events, graph, users, keep_originals):
    gone = {i for i, e in enumerate(events) if e["user"] in users and (i or not keep_originals)}
    return len(gone.union(*(nx.descendants(graph, i) for i in gone)) - {0})


def shape(graph, root):
    depths = nx.shortest_path_length(graph, root)
    size = len(graph)
    return {
        "size": size,
        "depth": max(depths.values()),
        "breadth": max(Counter(depths.values()).values()),
        "mean_depth": sum(depths.values()) / max(size - 1, 1),
        "virality": nx.average_shortest_path_length(graph.to_undirected()),
        "root_pagerank": nx.pagerank(graph.reverse(), tol=1e-13, max_iter=1000)[root],
    }
