"""Scoring messages and drafts with a fitted model."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from cascadence.base.errors import InsufficientDataError, SettingError
from cascadence.base.files import PathLike
from cascadence.base.threads import in_threads
from cascadence.base.units import Moment
from cascadence.corpus.corpus import Corpus
from cascadence.corpus.reading import as_corpus
from cascadence.corpus.shards import Shards
from cascadence.formats.schema import COUNTS
from cascadence.learning.ledger import NOBODY, look_up
from cascadence.popularity.examples import TIME, Examples
from cascadence.popularity.features import spell_reasons
from cascadence.popularity.history import History, Knowledge
from cascadence.popularity.messages import (
    account_keys,
    chunks,
    spell_time,
    stream,
    time_span,
    timestamp,
)
from cascadence.popularity.model import PopularityModel
from cascadence.popularity.tokens import handle_keys, read_text

_log = logging.getLogger("cascadence")


def predict(
    data: Any = None,
    model: PopularityModel | PathLike | None = None,
    *,
    text: str | Sequence[str] | None = None,
    user: str | None = None,
    at: Moment | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    reasons: bool = False,
) -> pl.DataFrame:
    """The chance that each message is reshared, and that it ends in each class of volume.

    Gives ``id``, ``p_reshared``, ``p_class_0``, ``p_class_1`` and so on, in time order, retweets
    too. A message later than the model's history is scored from that history and from the earlier
    rows that it lacks. Any other is scored from the earlier rows of ``data`` alone.

    Args:
        data: A corpus, or anything that :func:`cascadence.read` takes. A draft needs none.
        model: What :func:`fit` gave, or its file.
        text: A draft to score in place of the messages, or several alternatives, whose ids are
            ``draft 1``, ``draft 2`` and so on. Drafts always come with reasons.
        user: The draft's account, by id or handle. An unknown one is taken as a newcomer.
        at: When the draft would be posted. The default is the end of history.
        since: Score messages from this time on. Earlier ones still serve as history.
        until: See nothing from this time on.
        reasons: Add a column with the main reasons behind each score.
    """
    if isinstance(data, PopularityModel):
        data, model = model, data
    if text is None:
        if user is not None or at is not None:
            raise SettingError("--user and --at describe a draft. Give its text with --text.")
        return pl.concat(predictions(data, model, since=since, until=until, reasons=reasons))
    if since is not None or (until is not None and data is None):
        raise SettingError("--since and --until choose among messages. A draft's time is --at.")
    loaded = given_model(model)
    history = loaded.final_history
    if data is not None:
        corpus = as_corpus(data).between(until=until).between(until=at)
        history = loaded.resume()
        messages = stream(corpus, open_chains=loaded.open_chains)
        for _ in _continue(corpus, messages, loaded, history, pl.lit(False)):
            pass
    blank = _with_profiles(loaded, _blank_draft(history, user, at))
    # One by one, so that no alternative is taken for another's history.
    drafts = (blank.hstack(worded) for worded in _wordings(text).iter_slices(1))
    return pl.concat(
        _score(loaded, True, history.consult(draft, read_text(draft["text"]))) for draft in drafts
    )


def predictions(
    data: Any,
    model: PopularityModel | PathLike | None,
    *,
    since: Moment | None = None,
    until: Moment | None = None,
    reasons: bool = False,
) -> Iterator[pl.DataFrame]:
    """What :func:`predict` gives, a few rows at a time."""
    loaded, start = given_model(model), timestamp(since, "--since")
    if data is None:
        raise SettingError("Nothing to score. Give a file of messages, or a draft with --text.")
    corpus = as_corpus(data).between(until=until)
    messages = stream(corpus, open_chains=loaded.open_chains)
    first, last = time_span(messages.scan())
    if start > last:
        raise InsufficientDataError(
            f"No message is as late as --since. The last is from {spell_time(last)} UTC."
        )
    if corpus.has_follows and not loaded.history.network.of_follows:
        _log.warning("The model was fitted without follows, so it cannot use them.")
    if loaded.history.network.dated and not corpus.has_follows:
        _log.warning(
            "The model was fitted with dated follows. Give --follows again for best scores."
        )

    def knowledge() -> Iterator[Knowledge]:
        end, wanted = loaded.history.end, start <= TIME
        if max(first, start) <= end:
            _log.info(
                "Messages up to %s UTC lie in the period that the model learnt from, so their "
                "scores are no test of it.",
                spell_time(end),
            )
            early = chunks(messages, "Scoring", lambda rows: rows.filter(end >= TIME))
            blank = History(loaded.target, loaded.history.network.restarted())
            yield from blank.advance(corpus, early, wanted)
        if last > end:
            yield from _continue(corpus, messages, loaded, loaded.resume(), wanted)

    return in_threads(partial(_score, loaded, reasons), knowledge())


def given_model(model: PopularityModel | PathLike | None) -> PopularityModel:
    if model is None:
        raise SettingError(
            "No model was given. Make one with `cascadence popularity fit`, and name it with "
            "--model."
        )
    return PopularityModel.given(model)


def _continue(
    corpus: Corpus, messages: Shards, model: PopularityModel, history: History, wanted: pl.Expr
) -> Iterator[Knowledge]:
    end = model.history.end
    latest = model.history.ledgers["activity"].select("key", "last")

    def unseen(rows: pl.DataFrame) -> pl.DataFrame:
        """The model has seen each account up to that account's last message."""
        rows = rows.filter(end >= TIME, pl.col("account") != 0)
        return rows.filter(
            rows["time"].to_numpy() > look_up(latest, rows["account"].to_numpy(), -np.inf)["last"]
        )

    history.catch_up(corpus, chunks(messages, "Reading history", unseen))
    new = chunks(messages, "Scoring", lambda rows: _with_profiles(model, rows.filter(end < TIME)))
    return history.advance(corpus, new, wanted)


def _with_profiles(model: PopularityModel, rows: pl.DataFrame) -> pl.DataFrame:
    if model.profiles.is_empty() or not any(rows[name].has_nulls() for name in COUNTS):
        return rows
    known = look_up(model.profiles, rows["account"].to_numpy(), np.nan)
    return rows.with_columns(pl.col(name).fill_null(pl.Series(known[name])) for name in COUNTS)


def _wordings(text: str | Sequence[str]) -> pl.DataFrame:
    texts = [text] if isinstance(text, str) else list(text)
    if not texts or not all(each.strip() for each in texts):
        raise SettingError("The draft is empty. Give its words with --text.")
    ids = [f"draft {number + 1}" for number in range(len(texts))] if len(texts) > 1 else ["draft"]
    # A terminal can pass on bytes that are not text.
    words = [each.encode(errors="replace").decode() for each in texts]
    return pl.DataFrame({"id": ids, "text": words})


def _blank_draft(history: History, user: str | None, at: Moment | None) -> pl.DataFrame:
    """A row like those of the stream of messages, but for its id and text."""
    time = history.end if at is None else timestamp(at, "--at")
    if time < history.end:
        raise SettingError(
            f"--at is before the end of the model's history, {spell_time(history.end)} UTC, so "
            "the score would see the future. Give a later time."
        )
    name = pl.Series([None if user is None else str(user)], dtype=pl.String)
    account, handle = account_keys(name), handle_keys(name)
    if not history.ledgers["activity"].read(account)["count"].any():
        account = history.ledgers["owner"].read(handle)["tag"]
    if account != NOBODY:
        handle = history.ledgers["activity"].read(account)["tag"]
    elif user is not None:
        _log.info("The model knows no message by %r, so it takes the account as a newcomer.", user)
    keys = dict.fromkeys(("chain", "source", "source_handle"), np.array([NOBODY]))
    unknown = dict.fromkeys((*COUNTS, "total", "age"), pl.Series([None], dtype=pl.Float32))
    own = {"time": time, "account": account, "handle": handle}
    return pl.DataFrame({**own, "reshare": False, "later": False, **keys, **unknown})


def _score(model: PopularityModel, reasons: bool, known: Knowledge) -> pl.DataFrame:
    examples = Examples.of(known, model.target)
    chances = model.scorer.probabilities(examples)
    columns = {"id": known.messages["id"], "p_reshared": 1 - chances[:, 0]}
    columns |= {f"p_class_{number}": column for number, column in enumerate(chances.T)}
    if reasons:
        columns["reasons"] = spell_reasons(
            model.scorer.effects(examples), known.messages["reshare"].to_numpy()
        )
    return pl.DataFrame(columns)
