"""The page in a real browser."""

import shutil

import polars as pl
import pytest

import cascadence as cc
from cascadence.synthetic import generate, single_cascade
from tests.report.tables import branching, cascade, together

sync_api = pytest.importorskip("playwright.sync_api")

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = '</script><b id="made">"&amp;{{7*7}}<!--'


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Chromium is not on PATH")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page offline. The test fails if it logs an error or asks for anything else."""
    tab, faults = browser.new_page(offline=True), []
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("console", lambda line: line.type == "error" and faults.append(line.text))
    tab.on("request", lambda r: r.url.startswith(tmp_path.as_uri()) or faults.append(r.url))

    def show(html):
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        tab.goto((tmp_path / "page.html").as_uri())
        return tab

    yield show
    tab.close()
    assert faults == []


def assert_fits(tab):
    for width in (1280, 360):
        tab.set_viewport_size({"width": width, "height": 800})
        tab.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
    assert tab.evaluate("[...document.images].every(i => i.naturalWidth && i.alt)")


def painted(tab):
    return tab.evaluate("document.getElementById('canvas').toDataURL()")


def test_the_tree_can_be_walked_by_keyboard(show):
    tab = show(cc.report(together(branching(), cascade("b", [None, None], 1))).html)
    tab.focus("#pick")
    for _ in range(2):
        tab.keyboard.press("Tab")
    names = [tab.inner_text("#tip div")]
    for key in ("ArrowRight", "ArrowRight", "ArrowRight", "ArrowDown", "ArrowLeft"):
        tab.keyboard.press(key)
        names.append(tab.inner_text("#tip div"))
    assert names == ["ann", "bo", "cy", "di", "eve", "ann"]
    assert "longest chain in this tree has 3 steps" in tab.inner_text("#about")
    tab.focus("#pick")
    tab.keyboard.press("ArrowDown")
    assert "user-b" in tab.inner_text("#about")


def test_pointing_names_the_account_and_its_source(show):
    tab = show(cc.report(branching()).html)
    x, y = tab.evaluate("[xOf(2), yOf(2)]")
    tab.hover("#canvas", position={"x": x, "y": y})
    assert tab.inner_text("#tip").splitlines() == [
        "cy",
        "2 minutes after the original",
        "From bo (recorded)",
        "1 reshare directly from here",
    ]


def test_the_three_kinds_of_link_differ_without_colour(show):
    follows = pl.DataFrame({"follower": ["user-a-2"], "followee": ["user-a-1"]})
    corpus = cc.read(cascade("a", [None, None, 0, None]), follows=follows)
    tab = show(cc.report(corpus, parents="latest").html)
    assert tab.inner_text("#legend").splitlines()[1:] == [
        "Recorded: 1",
        "Inferred: 1",
        "Fallback: 2",
    ]
    outlines = tab.evaluate(
        """[...document.querySelectorAll('#legend canvas')].slice(1).map(c =>
            c.getContext('2d').getImageData(0, 0, c.width, c.height).data
                .filter((_, i) => i % 4 == 3).join())"""
    )
    assert len(set(outlines)) == 3


def test_a_drawn_tree_is_shown_first_and_others_on_request(show):
    events, follows = generate(4000, recorded=0.2)
    tab = show(cc.report(cc.read(events, follows=follows), by="topic").html)
    assert tab.input_value("#tree") == "Plausible tree 1"
    pictures = {painted(tab)}
    for menu, choice in (("#tree", 1), ("#clock", 1), ("#pick", 1), ("#tree", 3)):
        tab.select_option(menu, index=choice)
        pictures.add(painted(tab))
    assert len(pictures) == 5
    assert "understates the depth" in tab.inner_text("#about")
    assert_fits(tab)


def test_users_text_stays_text(show):
    labelled = [cascade(f"{MARKUP}{n}", [0, 1], n, label=MARKUP[: 20 + n % 2]) for n in range(4)]
    events = together(*labelled).with_columns(name=pl.lit(MARKUP), text=pl.lit(MARKUP + "w" * 5000))
    tab = show(cc.report(events.rename({"label": MARKUP}), by=MARKUP, title=MARKUP).html)
    assert tab.locator("#made").count() == 0
    assert tab.title() == MARKUP
    assert tab.inner_text("#post").startswith(MARKUP)
    tab.focus("#canvas")
    assert tab.inner_text("#tip div") == MARKUP
    assert f"Posts by {MARKUP} drew" in tab.inner_text("#findings")
    assert_fits(tab)


def test_the_page_works_inside_a_notebook(show):
    tab = show("<meta charset=utf-8>" + cc.report(branching())._repr_html_())
    frame = tab.frame_locator("iframe")
    frame.locator("#findings a", has_text="Who spread it?").click()
    assert "The ferry is late" in frame.locator("#post").inner_text()


def test_a_single_post_has_a_page(show):
    tab = show(cc.report(cascade("a", [])).html)
    assert tab.locator("section.locked").count() == 9
    assert_fits(tab)


def test_a_cascade_of_100_000_makes_a_small_page(show):
    page = cc.report(single_cascade(100_000), draws=2)
    assert len(page.html.encode()) < 3_000_000
    tab = show(page.html)
    assert "99,999 reshares" in tab.inner_text("#about")
    assert "a random sample" in tab.inner_text("#about")


def test_pheme(show, shared):
    folder = shared / "data/pheme"
    corpus = cc.read(folder / "events.parquet", follows=folder / "follows.parquet")
    tab = show(cc.report(corpus, draws=5).html)
    assert "311 posts and 45,234 reshares" in tab.inner_text("#findings")
    assert "who follows whom" in tab.inner_text("#findings")
    assert_fits(tab)


def test_a_search_dump_is_shown_as_a_sample(show, shared):
    tab = show(cc.report(shared / "samples/twitter-v2/2sets.jsonl").html)
    assert "145 of the" in tab.inner_text("#findings")
    assert "do not read depth" in tab.inner_text("#about")
    assert_fits(tab)
