"""Table 2 of Hong, Dan and Davison (2011) with pandas, NetworkX and scikit-learn.

Usage: EVENTS.parquet FIRST_TEST_WEEK FOLDS RESULT.json
"""

import json
import sys
import time
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, recall_score
from sklearn.preprocessing import StandardScaler

WEEK = pd.Timedelta("7D")
MARKERS = r"^(?:\s*RT\s+@\w+:?)+"
LINKS_AND_HANDLES = r"https?://\S+|@\w+"
FAMILIES = {
    "degree": ["in_degree", "out_degree"],
    "structure": ["pagerank", "clustering", "reciprocal"],
    "retweet_before": ["before"],
    "user_retweet": ["retweeted"],
    "temporal": ["age", "idle", "mean_gap", "rank", "delay"],
    "activity": ["messages", "retweet_share"],
}
BEST = ["tfidf", "topics", "degree", "retweet_before", "user_retweet"]
BINARY = {
    "TF-IDF": ["tfidf"],
    "Paper's method": BEST,
    "Without User Retweet": BEST[:4],
    "Without degree distribution": BEST[:2] + BEST[3:],
    "Without Retweet Before": BEST[:3] + BEST[4:],
    "Paper's method, all features": ["tfidf", "topics", *FAMILIES],
}
VOLUME = [BEST, [*BEST, "temporal"], [*BEST, "temporal", "activity"]]


def load(path):
    rows = pd.read_parquet(path).sort_values(["time", "id"], ignore_index=True)
    rows["user"] = rows["user"].str.lower()
    rows["marked"] = rows["text"].str.contains(MARKERS)
    rows["body"] = rows["text"].str.replace(MARKERS, "", regex=True).str.split().str.join(" ")
    copy = (~rows["marked"]).groupby(rows["body"]).cumsum()
    rows["chain"] = rows.groupby(["body", copy]).ngroup()
    chains = rows.groupby("chain")
    rows["rank"] = chains.cumcount()
    rows["before"] = rows["rank"] > 0
    rows["age"] = (rows["time"] - chains["time"].transform("first")).dt.total_seconds()
    rows["idle"] = chains["time"].diff().dt.total_seconds()
    rows["mean_gap"] = (rows["age"] - rows["idle"]) / (rows["rank"] - 1).clip(lower=1)
    rows["messages"] = rows.groupby("user").cumcount()
    earlier = rows.groupby("user")["marked"].cumsum() - rows["marked"]
    rows["retweet_share"] = earlier / rows["messages"].clip(lower=1)
    rows["named"] = rows["text"].str.lower().str.findall(r"@(\w+)")

    retweets = rows[rows["marked"]].assign(user=lambda rows: rows["named"].str[0])
    retweets["retweeted"] = retweets.groupby("user").cumcount() + 1
    retweets["delay"] = retweets.groupby("user")["age"].cumsum() / retweets["retweeted"]
    received = retweets[["time", "user", "retweeted", "delay"]].astype({"user": rows["user"].dtype})
    return pd.merge_asof(rows, received, on="time", by="user", allow_exact_matches=False)


def with_graph(rows, start):
    """A week's messages, with the graph as it stood when the week began."""
    links = rows.loc[rows["time"] < start, ["user", "named"]].explode("named").dropna()
    graph = nx.DiGraph(links[links["user"] != links["named"]].to_numpy().tolist())
    measures = {
        "in_degree": dict(graph.in_degree),
        "out_degree": dict(graph.out_degree),
        "pagerank": {node: rank * len(graph) for node, rank in nx.pagerank(graph).items()},
        "clustering": nx.clustering(graph.to_undirected()),
        "reciprocal": dict(graph.to_undirected(reciprocal=True).degree),
    }
    week = rows[rows["time"].between(start, start + WEEK, inclusive="left")]
    return week.join(pd.DataFrame(measures), on="user")


def later_members(rows):
    return rows.groupby("chain").cumcount(ascending=False)


def fold(training, test, counts, truth):
    tfidf = TfidfVectorizer(min_df=2).fit(training["body"])
    words = CountVectorizer(min_df=2, max_df=0.1, binary=True)
    plain = [
        part["body"].str.replace(LINKS_AND_HANDLES, "", regex=True) for part in (training, test)
    ]
    lda = LatentDirichletAllocation(50, doc_topic_prior=0.1, topic_word_prior=0.1, random_state=0)
    lda.fit(words.fit_transform(plain[0][~training["before"]]))
    blocks = {
        "tfidf": [tfidf.transform(part["body"]) for part in (training, test)],
        "topics": [lda.transform(words.transform(part)) for part in plain],
    }
    for name, columns in FAMILIES.items():
        logs = [np.log1p(part[columns].astype(float).fillna(0)) for part in (training, test)]
        blocks[name] = list(map(StandardScaler().fit(logs[0]).transform, logs))

    def trial(families, labels):
        seen, unseen = (
            sparse.hstack([blocks[name][side] for name in families]).tocsr() for side in (0, 1)
        )
        return LogisticRegression(max_iter=200).fit(seen, labels).predict_proba(unseen)

    scores = {
        name: average_precision_score(truth > 0, trial(families, counts > 0)[:, 1])
        for name, families in BINARY.items()
    }
    edges = [1, 100, 10_000]
    for families in VOLUME:
        picks = trial(families, np.digitize(counts, edges)).argmax(axis=1)
        recall = recall_score(np.digitize(truth, edges), picks, average="macro", zero_division=0)
        scores[f"class accuracy, to {families[-1]}"] = recall
    return scores, words.get_feature_names_out()[np.argsort(-lda.components_)[:, :10]].tolist()


def main(path, first_week, folds, result):
    began = time.perf_counter()
    rows = load(path)
    starts = pd.date_range(
        pd.Timestamp(first_week, tz="UTC") - WEEK, periods=int(folds) + 1, freq=WEEK
    )
    weeks, final = [with_graph(rows, start) for start in starts], later_members(rows)
    scores, topics = [], []
    for training, test, start in zip(weeks, weeks[1:], starts[1:], strict=False):
        counts = later_members(rows[rows["time"] < start])
        score, words = fold(training, test, counts[training.index], final[test.index])
        scores.append(score)
        topics.append(words)
    found = {"scores": pd.DataFrame(scores).mean().to_dict(), "topics": topics}
    Path(result).write_text(json.dumps(found | {"seconds": time.perf_counter() - began}))


if __name__ == "__main__":
    main(*sys.argv[1:])
