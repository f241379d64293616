"""Which of a table's columns means what. Exports that differ only in names are rows here."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from cascadence.base.errors import InputError
from cascadence.formats.schema import EVENTS, FOLLOWS

Spellings = Mapping[str, str]
"""For each standard name, the names that may stand for it, best first, between spaces."""

_COMMON: Spellings = {
    "id": "id_str tweet_id status_id post_id message_id event_id tweet_id_str mid uri _id",
    "user": "user_id_str user_id author_id from_user_id_str account_id uid user_did did author "
    "account user.id_str user.id author.id username user_name screen_name user_screen_name handle",
    "time": "created_at timestamp_utc unix_timestamp timestamp datetime created tweet_time "
    "created_utc created_time posted_at published_at post_time timestamp_ms time_utc ts date",
    "root": "root_id root_post_id root_tweet_id cascade_id original_id original_tweet_id "
    "original_post_id retweeted_id retweeted_status_id retweeted_status_id_str retweeted_tweet_id "
    "retweet_status_id retweet_tweetid retweet_id retweet_of repost_of retweeted_status.id_str "
    "retweeted_status.id",
    "parent": "parent_id parent_post_id parent_tweet_id pid",
    "kind": "tweet_type post_type event_type type",
    "quoted": "quoted_id quoted_status_id_str quoted_status_id quoted_tweet_id quote_tweet_id "
    "quoted_tweet_tweetid quoted_uri quoted_post",
    "text": "full_text tweet_text content body message tweet",
    "name": "screen_name user_screen_name username handle user_handle from_user author_username "
    "user.screen_name author.username user_name",
    "followers": "followers_count follower_count user_followers_count user_followers "
    "author_followers n_followers num_followers user.followers_count",
    "friends": "friends_count following_count friend_count user_friends_count user_friends "
    "follows_count following user.friends_count",
    "posts": "statuses_count tweet_count posts_count post_count user_statuses_count user_tweets "
    "user.statuses_count",
    "reshares": "retweet_count repost_count reposts_count reblogs_count reshare_count share_count "
    "retweets_count retweets reposts shares",
    "url": "status_url tweet_url url link permalink",
    "date": "date",
    "hour": "hour time_of_day clock",
    "zone": "timezone utc_offset",
    "is_repost": "is_retweet is_repost",
}


@dataclass(frozen=True)
class Layout:
    name: str
    signature: str
    """The columns that tell this export from others."""
    columns: Spellings = field(default_factory=dict)
    """Tried before the common spellings.

    Besides the standard names: ``original_*`` and ``quoted_*`` describe the reshared and the
    quoted post; ``reposter_*`` a repost that shares its original's row; ``is_repost`` flags one.
    """
    dropped: str = "(?!)"
    """A pattern for bulky columns that are not carried along."""
    replacements: Mapping[str, str] = field(default_factory=dict)
    """Undoes the export's escapes in text."""
    id_prefix: str = ""


_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">"}
_TWARC_CSV = Layout(
    "twarc-csv",
    "author_id referenced_tweets.retweeted.id",
    {
        "user": "author_id",
        "root": "referenced_tweets.retweeted.id referenced_posts.retweeted.id",
        "quoted": "referenced_tweets.quoted.id referenced_posts.quoted.id",
        "references": "referenced_tweets",
        "versions": "edit_history_tweet_ids edit_history_post_ids",
        "followers": "author.public_metrics.followers_count",
        "friends": "author.public_metrics.following_count",
        "posts": "author.public_metrics.tweet_count author.public_metrics.post_count",
        "reshares": "public_metrics.retweet_count public_metrics.repost_count",
        "original_user": "retweeted_user_id",
        "original_name": "retweeted_username",
        "quoted_user": "quoted_user_id",
        "quoted_name": "quoted_username",
    },
    r".*\.|context_annotations|matching_rules|in_reply_to_|reply_settings",
    {**_ENTITIES, r"\n": "\n", r"\r": "\r"},
)
LAYOUTS = (
    _TWARC_CSV,
    replace(_TWARC_CSV, signature="author_id referenced_posts.retweeted.id"),
    replace(_TWARC_CSV, signature="author_id referenced_tweets"),
    Layout(
        "twarc CSV",
        "tweet_type retweet_or_quote_id",
        {
            "root": "retweet_or_quote_id",
            "original_user": "retweet_or_quote_user_id",
            "original_name": "retweet_or_quote_screen_name",
        },
        r"user_|in_reply_to_|parsed_|media|urls|coordinates",
        _ENTITIES,
    ),
    Layout(
        "rtweet",
        "status_id user_id retweet_status_id",
        {
            "name": "screen_name",
            **{
                f"{role}_{ours}": f"{prefix}_{theirs}"
                for role, prefix in (("original", "retweet"), ("quoted", "quoted"))
                for ours, theirs in (
                    ("user", "user_id"),
                    ("name", "screen_name"),
                    ("time", "created_at"),
                    ("text", "text"),
                    ("reshares", "retweet_count"),
                    ("followers", "followers_count"),
                    ("friends", "friends_count"),
                    ("posts", "statuses_count"),
                )
            },
        },
        r"retweet_|quoted_|reply_to_|urls_|(ext_)?media_|profile_|mentions_|.*coords|description|name",
        _ENTITIES,
        id_prefix="x",
    ),
    Layout(
        "Twitter API v1.1 as a table",
        "user.screen_name retweeted_status.id_str",
        {
            "id": "id_str",
            "user": "user.id_str user.id",
            "text": "extended_tweet.full_text full_text",
            "original_user": "retweeted_status.user.id_str retweeted_status.user.id",
            "original_name": "retweeted_status.user.screen_name",
            "original_time": "retweeted_status.created_at",
            "original_text": "retweeted_status.full_text retweeted_status.text",
            "original_reshares": "retweeted_status.retweet_count",
            "original_followers": "retweeted_status.user.followers_count",
            "original_friends": "retweeted_status.user.friends_count",
            "original_posts": "retweeted_status.user.statuses_count",
        },
        r".*\.|id$|in_reply_to_",
        _ENTITIES,
    ),
    Layout(
        "twitwi",
        "timestamp_utc user_id retweeted_id",
        {
            "time": "timestamp_utc",
            "original_user": "retweeted_user_id",
            "original_name": "retweeted_user",
            "original_time": "retweeted_timestamp_utc",
            "quoted_user": "quoted_user_id",
            "quoted_name": "quoted_user",
            "quoted_time": "quoted_timestamp_utc",
        },
        r"user_|to_|media_|place_|mentioned_|source_url|local_time",
    ),
    Layout(
        "twitwi Bluesky",
        "uri user_did repost_by_user_did",
        {
            "time": "timestamp_utc",
            "reposter_user": "repost_by_user_did",
            "reposter_name": "repost_by_user_handle",
            "reposter_time": "repost_timestamp_utc",
            "quoted_user": "quoted_user_did",
            "quoted_name": "quoted_user_handle",
            "quoted_time": "quoted_timestamp_utc",
        },
        r"user_|to_|media_|card_|quoted_|repost_|mentioned_|replies_|hidden_|.id$|original_text",
    ),
    Layout(
        "snscrape",
        "_type user.username user.followersCount",
        {
            "user": "user.id",
            "name": "user.username",
            "text": "rawContent content",
            "root": "retweetedTweet.id retweetedTweet",
            "quoted": "quotedTweet.id",
            "followers": "user.followersCount",
            "friends": "user.friendsCount",
            "posts": "user.statusesCount",
            "original_user": "retweetedTweet.user.id",
            "original_name": "retweetedTweet.user.username",
            "original_time": "retweetedTweet.date",
            "original_followers": "retweetedTweet.user.followersCount",
        },
        r".*\.|_type|retweetedTweet|quotedTweet|renderedContent|inReplyTo",
        _ENTITIES,
    ),
    Layout(
        "twint",
        "conversation_id created_at date time timezone",
        # Its `created_at` names the zone by an abbreviation, and its `name` is not the handle.
        {"time": "time", "name": "username"},
    ),
    Layout(
        "TAGS",
        "id_str from_user created_at",
        # Its `time` is in the sheet's own zone, whatever it claims.
        {"time": "created_at", "user": "from_user_id_str from_user"},
        r"time|entities_str|profile_image_url|in_reply_to_|geo_",
        _ENTITIES,
    ),
    Layout(
        "4CAT",
        "thread_id body author",
        {
            "time": "unix_timestamp timestamp created_at",
            "name": "author",
            "original_name": "retweeted_user",
        },
        r"author_|quote_|timestamp",
        _ENTITIES,
    ),
)
PLAIN = Layout("table", "")


def _ends(stems: str) -> str:
    """The names of a column of accounts that begin with one of these words."""
    endings = ("", "id", "did", "uid", "userid", "user", "account")
    handles = ("name", "username", "screenname", "handle")
    return " ".join(stem + ending for ending in endings + handles for stem in stems.split())


_FOLLOWER = "follower follower_id follower_did follower_user_id follower_name"
_FOLLOWEE = "followee followee_id followee_did followed followed_id following following_id follows"
_FOLLOWEE += " friend friend_id leader"
_ACCOUNT = "user user_id account account_id id did screen_name username handle name author uid"
_EDGE = (
    "source source_id src from from_id from_user who",
    "target target_id dst to to_id to_user whom",
)
# The surest names come first.
_FOLLOW_PAIRS = (
    (_FOLLOWER, f"{_FOLLOWEE} {_ACCOUNT} target"),
    (f"{_ACCOUNT} source", _FOLLOWEE),
    _EDGE,
    (_ends("follower"), f"{_ends('followee followed following friend')} {_ACCOUNT}"),
    (_ends("following"), _ends("followed")),
    (_ACCOUNT, _ends("followee followed following friend")),
)
# Columns of the tables that the commands write.
_RESULTS = (
    "probability basis",
    "root virality",
    "user originated",
    "id p_reshared",
    "id expected",
    "root predicted",
)
_SINCE = "since followed_at created_at time timestamp date"


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """A column's name without regard to case, spaces and underscores."""
    return re.sub(r"[\s\-\ufeff]|(?<!^)_", "", unicodedata.normalize("NFKC", name)).casefold()


def _keys(names: str) -> list[str]:
    return [key(name) for name in names.split()]


_ACCOUNT_KEYS = _keys(f"{_ACCOUNT} accounts users ids handles usernames user_id_str author_id")
_KNOWN = frozenset(
    _keys(" ".join([*EVENTS, *FOLLOWS, *_COMMON.values(), *(" ".join(p) for p in _FOLLOW_PAIRS)]))
)


def known_names(cells: Sequence[str], chosen: Mapping[str, str]) -> int:
    """How many different cells of a row look like the names of columns."""
    keys = {key(cell) for cell in cells if len(cell) < 100}
    return len(keys & _KNOWN | keys & {key(name) for name in chosen.values()})


class Header:
    """Finds columns by name, and refuses to choose between two of the same name."""

    def __init__(self, file: str, names: Sequence[str], chosen: Mapping[str, str]) -> None:
        self._file, self._names, self._chosen = file, names, chosen
        self._places: dict[str, list[int]] = {}
        for at, name in enumerate(names):
            self._places.setdefault(key(name), []).append(at)

    def has(self, names: str) -> bool:
        return all(name in self._places for name in _keys(names))

    def is_result(self) -> bool:
        return any(map(self.has, _RESULTS))

    def chosen(self, ours: str) -> int | None:
        """The column that --column gives for a standard name: by its name, or as #3."""
        theirs = self._chosen.get(ours, "")
        if self._names.count(theirs) == 1 and theirs:
            return self._names.index(theirs)
        if re.fullmatch(r"#\d{1,6}", theirs) and 0 < int(theirs[1:]) <= len(self._names):
            return int(theirs[1:]) - 1
        return self._only(ours, theirs) if theirs else None

    def find(self, ours: str, spellings: str, taken: Sequence[int] = ()) -> int | None:
        if (at := self.chosen(ours)) is not None:
            return at
        places = (self._only(ours, name, taken) for name in spellings.split())
        return next((at for at in places if at is not None), None)

    def _only(self, ours: str, name: str, taken: Sequence[int] = ()) -> int | None:
        places = [at for at in self._places.get(key(name), []) if at not in taken]
        places = [at for at in places if self._names[at] == name] or places
        if len(places) > 1 and ours in (*EVENTS, *FOLLOWS):
            raise InputError(
                f"{self._file} has two columns named {self._names[places[0]]!r} (columns "
                f"{places[0] + 1} and {places[1] + 1}). Rename one, or choose by number, as in "
                f"--column '{ours}=#{places[1] + 1}'."
            )
        return places[0] if places else None

    def events(self) -> tuple[Layout, dict[str, int]]:
        """The layout, and the place of each column that it has a use for."""
        layout = next((one for one in LAYOUTS if self.has(one.signature)), PLAIN)
        if self.has("id time root origin"):
            layout = PLAIN
        taken = [at for ours in EVENTS if (at := self.chosen(ours)) is not None]
        found = {}
        for ours in dict.fromkeys([*EVENTS, *_COMMON, *layout.columns]):
            own = ours if ours in EVENTS else ""
            spellings = f"{layout.columns.get(ours, '')} {own} {_COMMON.get(ours, '')}"
            # A handle may serve as both the account and its name.
            at = self.find(ours, spellings, () if ours == "name" else taken)
            if at is not None:
                found[ours] = at
        # Links to tweets name `tweet_id`, beside which an `id` is only the table's own number.
        if layout is PLAIN and "root" in found and "tweet" in key(self._names[found["root"]]):
            own = self.find("id", "tweet_id status_id", [found["root"]])
            found |= {} if own is None else {"id": own}
        return layout, found

    def follows(self, loosely: bool) -> dict[str, int]:
        """Empty unless both ends are found. Source and target count only ``loosely``."""
        for followers, followees in (pair for pair in _FOLLOW_PAIRS if loosely or pair != _EDGE):
            follower = self.find("follower", followers)
            followee = self.find("followee", followees, [] if follower is None else [follower])
            # In a table of profiles, `following` is a count.
            if (
                follower is not None
                and followee is not None
                and not self.has("followers following")
            ):
                since = self.find("since", _SINCE)
                pair = {"follower": follower, "followee": followee}
                return pair if since is None else {**pair, "since": since}
        return {}

    def accounts(self) -> int | None:
        return next((self._places[name][0] for name in _ACCOUNT_KEYS if name in self._places), None)
