"""Tree reconstruction as research scripts do it: dicts, NetworkX and a loop for each reshare."""

from collections import defaultdict

import networkx as nx
import numpy as np


def rule_trees(events, follows, window):
    """Rule 3, as a NetworkX tree for each cascade. Rows are tuples, in time order."""
    friends, cascades = defaultdict(set), defaultdict(list)
    for follower, followee in follows:
        friends[follower].add(followee)
    for event in events:
        cascades[event[0]].append(event)
    trees = {}
    for root, rows in cascades.items():
        tree = trees[root] = nx.DiGraph()
        for place, (_, event, user, time, _) in enumerate(rows[1:], 1):
            candidates = [row for row in rows[:place] if row[2] in friends[user]]
            recent = [row for row in candidates if time - row[3] <= window]
            if recent:
                parent = min(reversed(recent), key=lambda row: row[4])[1]
            else:
                parent = candidates[-1][1] if candidates else root
            tree.add_edge(parent, event)
    return trees


def pdi_trees(seconds, followers, count):
    """PDI from its formula, with each reshare's probabilities computed once for all trees."""
    random = np.random.default_rng(0)
    parents = np.zeros((len(seconds), count), int)
    for child in range(1, len(seconds)):
        recency = (seconds[child] - seconds[:child] + 0.1) ** -1.1
        audience = followers[:child] / followers[:child].sum()
        parents[child] = random.choice(
            child, count, p=0.75 * audience + 0.25 * recency / recency.sum()
        )
    return parents
