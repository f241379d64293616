import codecs
from datetime import UTC, datetime, timedelta, timezone

import polars as pl
import pytest
import xlsxwriter

import cascadence as cc
from cascadence.formats.inputs import read_accounts, read_batches
from cascadence.formats.options import ReadOptions
from tests.formats import invented as fake
from tests.formats.invented import ANN, CASCADES, DUMPS, STORY, cascades, table

ROWS = fake.each(fake.plain)
CLEAN = table(ROWS)


def changed(column, change):
    return table([row | {column: change(post)} for row, post in zip(ROWS, STORY, strict=True)])


def refused(match):
    return pytest.raises(cc.CascadenceError, match=match)


SAVED = {
    "semicolons": table(ROWS, delimiter=";"),
    "tabs": table(ROWS, delimiter="\t"),
    "bars": table(ROWS, delimiter="|"),
    "all quoted": table(ROWS, quoting=1),
    "windows": table(ROWS, lineterminator="\r\n"),
    "old mac": table(ROWS, lineterminator="\r"),
    "mark": codecs.BOM_UTF8 + CLEAN.encode(),
    "unicode text": table(ROWS, delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "title": 'Ferry posts, by time,,\n\nExported:,"1 March"\n' + CLEAN,
    "sep line": "sep=;\n" + table(ROWS, delimiter=";"),
    "empty rows": CLEAN.replace("ferry\n1", "ferry\n\n  \n,,,,,,,\n1") + "\n\n",
    "no last line end": CLEAN.rstrip(),
    "two files joined": CLEAN + CLEAN,
    "capitals": CLEAN.replace("id,user,time,root", "ID , User,TIME,Root "),
    "other names": CLEAN.replace("id,user,time,root", "Tweet ID,author_id,createdAt,retweeted_id"),
    "spaces": CLEAN.replace(",1234,", ", 1234 ,").replace(f",{ANN.user},", f", {ANN.user} ,"),
    "missing words": changed("root", lambda post: fake.of(post.reposted, "id") or "NA"),
    "guarded ids": changed("id", lambda post: f'="{post.id}"'),
    "pandas floats": changed("user", lambda post: f"{post.user}.0"),
    **{f"count {one}": changed("followers", lambda _, one=one: one) for one in
       ("1,234", "1.234", "1\u00a0234", "1234.0", "1.234E+03", "1.234K")},
    **{layout: changed("time", lambda post, layout=layout: post.time.strftime(layout)) for layout in
       ("%Y-%m-%d %H:%M:%S", "%Y/%m/%d %H:%M:%S UTC", "%d/%m/%Y %H:%M:%S", "%m/%d/%y %I:%M:%S %p",
        "%d.%m.%Y %H:%M:%S", "%d-%b-%Y %H:%M:%S", "%A, %B %d, %Y at %H:%M:%S", "%Y%m%dT%H%M%SZ",
        "%a, %d %b %Y %H:%M:%S GMT", "%Y%m%d%H%M%S", "%Y年%m月%d日 %H:%M:%S")},
    **{f"unix x{n}": changed("time", lambda post, n=n: int(post.time.timestamp()) * n)
       for n in (1, 10**3, 10**6, 10**9)},
    "serial days": changed("time", lambda post: post.time.timestamp() / 86_400 + 25_569),
    "offsets": changed(
        "time", lambda post: post.time.astimezone(timezone(timedelta(minutes=post.second - 90)))
    ),
}  # fmt: skip


@pytest.mark.parametrize("variant", SAVED)
def test_a_file_as_people_save_it(save, variant):
    def read(content):
        events = cc.read(save(content), strict=True).events
        return events.with_columns(pl.col("text").replace("", None)).rows()

    assert read(SAVED[variant]) == read(CLEAN)


def test_frames_of_every_library(save):
    frame = pl.read_csv(CLEAN.encode(), try_parse_dates=True)
    indexed = frame.to_pandas(use_pyarrow_extension_array=True).set_index("id")
    mixed = frame.cast({"root": str}).to_pandas().assign(user=[1, "b", None, 4, "b"])
    for source in (frame, frame.lazy(), frame.to_arrow(), indexed, mixed):
        assert cascades(cc.read(source)) == CASCADES
    with refused("lost their last digits"):
        cc.read(frame.to_pandas())


def test_columns_can_be_named_and_others_are_carried(save, run):
    path = save(CLEAN.replace("id,user,time,root", "nr,who,when,from").replace("story", "_parent"))
    with refused("no column 'id' or 'time'.*--column id=NAME"):
        cc.read(path)
    columns = {"id": "nr", "user": "who", "time": "when", "root": "from"}
    corpus = cc.read(path, columns=columns)
    assert cascades(corpus) == CASCADES
    assert corpus.events["parent_"][0] == "ferry"
    options = [part for pair in columns.items() for part in ("--column", "=".join(pair))]
    assert run("inspect", path, *options, "--json").json["reshares"] == 3


@pytest.mark.parametrize(
    "options",
    [
        {"columns": {"colour": "story"}},
        {"columns": {"root": "absent"}},
        {"timezone": "Mars/Olympus"},
        {"date_order": "ydm"},
        {"encoding": "zip"},
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused(save, options):
    with refused("--"):
        cc.read(save(CLEAN), **options)


def test_two_columns_of_one_name(save):
    path = save(CLEAN.replace("text,name", "text,user"))
    with refused("two columns named 'user'.*user=#6"):
        cc.read(path)
    assert cc.read(path, columns={"user": "#6"}).events["user"][0] == "ann"


@pytest.mark.parametrize("zone", ["Asia/Shanghai", "+08:00"])
def test_timezone_moves_only_times_without_one(save, zone):
    path = save("id,time\na,2024-03-01 08:00\nb,2024-03-01 00:00Z\nc,1709251200\n")
    assert set(cc.read(path, timezone=zone).events["time"]) == {datetime(2024, 3, 1, tzinfo=UTC)}


def test_date_and_time_in_two_columns(save):
    path = save("id,date,time\na,2024-03-01,08:30:00\n")
    assert cc.read(path).events["time"][0] == datetime(2024, 3, 1, 8, 30, tzinfo=UTC)


def test_ambiguous_dates_need_an_order(save):
    path = save("id,time\na,03/04/2024 10:00\nb,04/04/2024 10:00\n")
    with refused("line 2.*03/04/2024.*--date-order"):
        cc.read(path)
    assert cc.read(path, date_order="mdy").events["time"][0].month == 3
    assert cc.read(save("id,time\na,03.04.2024\n"), date_order="mdy").events["time"][0].month == 3


def test_a_later_date_settles_the_order_for_earlier_batches(save):
    days = [3] * 150 + [13] + [5] * 150
    path = save("id,time\n" + "".join(f"p{at},{day}/04/2024\n" for at, day in enumerate(days)))
    times = pl.concat(batch.events["time"] for batch in read_batches(path, ReadOptions(), 2000))
    assert times.dt.day().to_list() == days


def test_other_encodings_are_asked_for(save):
    path = save(CLEAN.replace("ferry", "Fähre").encode("cp1252"))
    with refused("line 2.*--encoding"):
        cc.read(path)
    assert cc.read(path, encoding="cp1252").events["story"][0] == "Fähre"


def zeroed(own):
    return own[:15] + "0000"


@pytest.mark.parametrize(
    "content",
    [
        changed("id", lambda post: f"{float(post.id):.5E}"),
        changed("id", lambda post: f"{float(post.id):.5E}".replace(".", ",")),
        changed("id", lambda post: zeroed(post.id)),
        changed("id", lambda post: zeroed(post.id) if post.name == "bo" else post.id),
        changed("root", lambda post: str(float(post.reposted.id)) if post.name == "cy" else ""),
    ],
)
def test_ids_that_a_spreadsheet_rounded_stop_the_run(save, content):
    with refused(r"lost their last digits.*line \d.*spreadsheet"):
        cc.read(save(content))


@pytest.mark.parametrize("damage", [zeroed, lambda own: f"{float(own):.5E}"])
def test_rounded_ids_are_recovered_from_the_posts_address(save, damage):
    rows = [row | {"id_str": damage(row["id_str"])} for row in fake.each(fake.tags)]
    assert set(cc.read(save(table(rows))).events["id"]) == {post.id for post in STORY}


@pytest.mark.parametrize("ids", [range(10**18, 10**18 + 50), range(10**18, 10**18 + 10**5, 1000)])
def test_made_up_round_ids_are_not_taken_for_damage(save, ids):
    path = save("id,time,root\n" + "".join(f"{own},2024-01-01,{10**18}\n" for own in ids))
    assert cc.read(path).census.events == len(ids)


def test_ids_that_look_like_numbers_stay_as_they_are(save):
    ids = ["007", "1.0", "1.100", "1.25", "1e5", "7"]
    path = save("id,time\n" + "".join(f"{own},2024-01-01\n" for own in ids))
    assert cc.read(path).events["id"].to_list() == ids


def test_replies_are_not_reshares(save):
    rows = "a,1,,tweet\nb,2,a,Retweet\nc,3,a,reply\nd,4,a,quote\ne,5,a,like\n"
    corpus = cc.read(save("id,time,root,type\n" + rows))
    assert corpus.events.select("root", "kind").rows() == [
        ("a", "post"),
        ("a", "repost"),
        ("c", "post"),
        ("d", "quote"),
    ]
    assert sum(cc.inspect(corpus).skipped.values()) == 1


def test_a_bad_count_is_missing_and_reported(save, caplog):
    path = save(CLEAN.replace("1234", "many", 1))
    assert cc.read(path).events["followers"].null_count() == 1
    assert "line 2: 'many'" in caplog.text
    with refused("'followers'.*'many'"):
        cc.read(path, strict=True)


def test_stray_quotation_marks_swallow_no_rows(save):
    texts = ['"Wait', 'a 5" screen', '"No" she said', "plain"]
    path = save("id\ttime\ttext\n" + "".join(f"{at}\t1\t{text}\n" for at, text in enumerate(texts)))
    assert cc.read(path, strict=True).events["text"].to_list() == texts


def workbook(path, rows):
    with xlsxwriter.Workbook(
        path, {"default_date_format": "dd/mm/yy", "remove_timezone": True}
    ) as book:
        book.add_worksheet("Notes").write(0, 0, "About these posts")
        sheet = book.add_worksheet("Posts")
        sheet.write(0, 0, "A title")
        for at, row in enumerate([list(rows[0]), *(row.values() for row in rows)], 2):
            sheet.write_row(at, 1, list(row))
    return path


def test_a_sheet_past_the_limit_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "id")
        sheet.write("XFD1048576", "stray")
    with refused("XFD1048576"):
        cc.read(tmp_path / "a.xlsx")


def test_workbooks(tmp_path):
    rows = [row | {"time": post.time} for row, post in zip(ROWS, STORY, strict=True)]
    assert cascades(cc.read(workbook(tmp_path / "a.xlsx", rows))) == CASCADES
    rows[2]["id"] = int(rows[2]["id"])
    with refused("lost their last digits.*sheet Posts, row 6"):
        cc.read(workbook(tmp_path / "b.xlsx", rows))


@pytest.mark.parametrize(
    "content",
    [
        "1,2\n3,1\n",
        "1\t2\r\n3\t1",
        "# Directed graph\n# Nodes: 3 Edges: 2\n1 2\n3 1\n",
        "\ufeffFollowee;Follower\n2;1\n\n1;3\n",
        "My list\n\nsource,target\n1,2\n3,1\n",
        "user_id,follower_id\n2,1\n1,3\n",
        '{"follower": 1, "followee": 2}\n{"follower": "3", "followee": 1}\n',
    ],
)
def test_follows_as_people_save_them(save, content):
    corpus = cc.read(save(DUMPS["v1"]), follows=save(content, "edges"))
    assert corpus.follows.rows() == [("1", "2", None), ("3", "1", None)]


def test_follows_under_unknown_names_are_not_guessed(save):
    events, edges = save(CLEAN), save("star,fan\n2,1\n1,3\n", "edges")
    with refused("--column follower=NAME"):
        cc.read(events, follows=edges)
    corpus = cc.read(events, follows=edges, columns={"follower": "fan", "followee": "star"})
    assert corpus.follows["follower"].to_list() == ["1", "3"]


@pytest.mark.parametrize(
    "content",
    [
        "@ann\n17\nname\n",
        "\ufeffUser\r\n@ann \r\n\r\n17.0\r\nname",
        "Accounts to remove\n\nrank;Screen Name\n1;'@ann\n2;17\n3;name\n",
        "@ann, 17, name\n",
        "@ann,a bot\n17,user\nname,maybe\n",
        '["@ann", 17, "name"]',
        "account\n@ann\n17\nname\n".encode("utf-16"),
    ],
)
def test_account_lists_as_people_save_them(save, content):
    assert read_accounts(save(content)) == ["@ann", "17", "name"]


def test_account_lists_with_nothing_usable_are_refused(save):
    with refused("lost their last digits"):
        read_accounts(save("1.2316E+18\n"))
    with refused("no accounts"):
        read_accounts(save("user\n"))


@pytest.mark.parametrize("time", [{}, {"repost_timestamp_utc": "soon"}])
def test_an_undated_repost_in_its_originals_row_is_counted_as_skipped(save, time):
    row = {"uri": "at://a/p/1", "user_did": "a", "timestamp_utc": 1_700_000_000}
    rows = [row | {"repost_by_user_did": did} | time for did in ("", "b")]
    audit = cc.inspect(save(table(rows)))
    assert (audit.cascades, audit.reshares, sum(audit.skipped.values())) == (1, 0, 1)
