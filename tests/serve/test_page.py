"""Every screen in a real Chromium, with titles and keys that hold markup, quotes, slashes and other scripts."""

import re
import shlex
from contextlib import contextmanager
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright
from serving import TOKEN, serving
from support import SAMPLE, on_sqlite, refresh

USER = '<b>O\'Neil</b>/"é"?a=1&b#c%20+\\'
TITLES = {
    "a/b?c=d&e#f": "<img src=x onerror=\"document.title='broken'\"> teapot",
    'it\'s,"quoted"': "</script><script>document.title='broken'</script>",
    "茶=5": "緑茶 teacup",
    "../..": "شاي بالنعناع",
    "100%+": 'Tom &amp; Jerry\'s "mug"',
    "<i>": "W" * 150,
}
TEAPOT, SCRIPT, TEACUP, *_ = TITLES
GENRE = "<u>Odd</u> & 'rare'"
PHONE = {"width": 360, "height": 740}

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


def add_odd_items(sample):
    """Thirty of the sample's users like them, and an odd user likes two of them."""
    ratings = [(user, movie, 5) for user in range(1, 31) for movie in TITLES] + [(USER, TEAPOT, 5), (USER, SCRIPT, 4)]
    sample.api.import_data(ratings, columns="user,movie,rating")
    sample.api.import_data([{"movie": movie, "title": title, "genres": GENRE} for movie, title in TITLES.items()])
    sample.sql("UPDATE movies SET description = '<h1>Brewed</h1>' WHERE id < 0")
    sample.sql("INSERT INTO movie_tags (movie_id, tag) SELECT id, '<i>short</i>' FROM movies WHERE length(title) < 18")
    sample.api.refresh(similar=True)


@pytest.fixture
def shop(sample):
    return sample.prepare(add_odd_items)


@contextmanager
def visiting(browser, recommender, address="", token=None, **options):
    """Open the page. Afterwards, check that no script failed, nothing was blocked, and no other host was asked."""
    faults = []
    with serving(recommender, token) as url, browser.new_context(base_url=url, **options) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Failed to load resource" in line.text or faults.append(line.text))
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        page.goto(f"/{address}")
        yield page
    assert faults == []


def address_of(screen, **arguments):
    return f"#/{screen}?{urlencode(arguments, doseq=True)}"


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def expect_screen(page, title):
    """Wait for the screen and all its answers. Users' text must have made no element, and must fit the window."""
    expect(page.locator("h1")).to_have_text(title)
    expect(page.locator("[aria-busy]")).to_have_count(0)
    expect(page.locator("main :is(img, script, b, i, u)")).to_have_count(0)
    assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")


def expect_list(page, title, entries):
    assert entries
    expect(card(page, title).locator(".name > a")).to_have_text([entry.title for entry in entries])


def expect_fetched_as_shown(page, title, place):
    """The request and the SQL under a list give that list."""
    panel = card(page, title)
    shown = panel.locator(".name > a").all_text_contents()
    panel.get_by_text("Request and SQL").click()
    _, url = shlex.split(panel.locator("pre.request").inner_text())
    assert [entry["title"] for entry in page.request.get(url).json()] == shown
    assert [row[1] for row in place.sql(panel.locator("pre.sql").inner_text())] == shown


def test_a_walk_through_every_screen(browser, shop):
    api, before = shop.api.read_only(), shop.contents()
    with visiting(browser, api) as page:
        expect_screen(page, "Overview")
        expect(page.locator(".tiles .count")).to_have_text(["201", "106", "5,254", "201", "0"])
        expect(page.get_by_role("img", name="Ratings by")).to_be_visible()
        expect(card(page, "Blend").get_by_role("listitem")).to_have_count(len(api.blend().terms))
        expect_list(page, "Trending", api.popular(10, trending=True))
        expect_list(page, "Popular", api.popular(10))
        expect_fetched_as_shown(page, "Trending", shop)
        expect_fetched_as_shown(page, "Popular", shop)
        card(page, "Popular").get_by_role("button", name="Show more").click()
        expect_list(page, "Popular", api.popular(30))

        page.get_by_role("combobox", name="Search").fill(USER[:6])
        page.get_by_role("option", name="O'Neil").click()
        expect_screen(page, f"User {USER}")
        listed = api.recommend(USER, 10)
        expect_list(page, "Recommended", listed)
        expect_list(page, "History", api.history(USER))
        expect_fetched_as_shown(page, "Recommended", shop)
        expect_fetched_as_shown(page, "History", shop)
        neighbors = [f"User {neighbor.user}" for neighbor in api.neighbors(USER, 10)]
        expect(card(page, "Neighbors").locator(".name")).to_have_text(neighbors)
        first = card(page, "Recommended").locator(".rows > li").first
        expect(first.locator(".reason")).to_have_text(f"Because of {listed[0].because_title}")
        first.get_by_text("Why?").click()
        expect(first.locator(".shares")).to_contain_text(listed[0].because_title)
        expect(first).to_contain_text(f"Neighbors behind it: User {listed[0].from_users[0]}")

        card(page, "History").get_by_role("link", name=TITLES[SCRIPT]).click()
        expect_screen(page, TITLES[SCRIPT])
        expect(page.locator(".description")).to_have_text("<h1>Brewed</h1>")
        expect_list(page, "Similar", api.similar(SCRIPT, 10))
        expect_list(page, "Bought with it", api.together(SCRIPT, 10))
        expect_list(page, "Recommended next", api.recommend(n=10, rated={SCRIPT: 5}))
        expect_fetched_as_shown(page, "Similar", shop)

        page.get_by_role("link", name="first pick").click()
        expect_screen(page, "Try it")
        page.get_by_role("button", name=f"Dislike {TITLES[TEACUP]}").click()
        expect_list(page, "Your list", api.recommend(n=10, rated={SCRIPT: 5, TEACUP: 1}))
        expect(card(page, "Your picks").locator(".name")).to_have_text([TITLES[SCRIPT], TITLES[TEACUP]])
        page.get_by_role("button", name="Start over").click()
        expect_list(page, "Your list", api.popular(10, trending=True))
    assert shop.contents() == before


@on_sqlite
def test_filters_shared_links_and_the_back_button_on_a_phone(browser, shop):
    api = shop.api.read_only()
    with visiting(browser, api, address_of("user", user=USER), viewport=PHONE) as page:
        expect_screen(page, f"User {USER}")
        page.get_by_label("Genre").select_option(GENRE)
        expect_list(page, "Recommended", api.recommend(USER, genre=GENRE))
        expect(card(page, "Recommended").locator("pre.sql")).to_have_count(0)

        card(page, "Recommended").get_by_role("link", name=TITLES[TEACUP]).click()
        expect_screen(page, TITLES[TEACUP])
        page.reload()
        expect_list(page, "Similar", api.similar(TEACUP, genre=GENRE))
        expect(page.get_by_label("Genre", exact=True)).to_have_value(GENRE)

        page.go_back()
        expect_list(page, "Recommended", api.recommend(USER, genre=GENRE))
        page.get_by_role("button", name="Clear filters").click()
        expect_list(page, "Recommended", api.recommend(USER, 10))

        page.get_by_label("Tag").select_option("<i>short</i>")
        expect_list(page, "Recommended", api.recommend(USER, 10, tag="<i>short</i>"))
        page.get_by_label("From year").select_option("1990")
        expect_list(page, "Recommended", api.recommend(USER, 10, tag="<i>short</i>", years="1990.."))
        page.get_by_label("To year").select_option("1995")
        expect_list(page, "Recommended", api.recommend(USER, 10, tag="<i>short</i>", years="1990..1995"))

        for address, title in (address_of("", genre=GENRE), "Overview"), (address_of("try", like=[*TITLES]), "Try it"):
            page.goto(f"/{address}")
            expect_screen(page, title)


@on_sqlite
def test_the_box_for_varied_lists(browser, sample):
    sample.prepare(refresh)
    api = sample.api.read_only()
    assert api.recommend(1, 10, varied=True) != api.recommend(1, 10)
    with visiting(browser, api, address_of("user", user="1")) as page:
        page.get_by_label("Varied").check()
        expect_list(page, "Recommended", api.recommend(1, 10, varied=True))
        page.reload()
        expect(page.get_by_label("Varied")).to_be_checked()
        page.get_by_label("Varied").uncheck()
        expect_list(page, "Recommended", api.recommend(1, 10))


@on_sqlite
def test_the_keyboard_alone_behind_a_token(browser, sample):
    api = sample.api.read_only()
    login = {"username": "editor", "password": TOKEN}
    with visiting(browser, api, token=TOKEN, http_credentials=login) as page:
        expect_screen(page, "Overview")
        expect(page.get_by_text("For better lists")).to_be_visible()
        page.keyboard.type("/alien")
        expect(page.locator("[role=option]")).to_have_count(2)
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        chosen = api.search("alien")[1]
        expect_screen(page, chosen.title)

        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect_screen(page, "Try it")
        page.get_by_role("combobox", name="Add an item").focus()
        page.keyboard.type("blade runner\n")
        expect_list(page, "Your list", api.recommend(n=10, rated={chosen.movie: 5, "Blade Runner": 5}))
        expect(page.get_by_role("combobox", name="Add an item")).to_be_focused()
        assert TOKEN not in page.url + page.content()
        assert page.context.cookies() == []


def test_it_says_what_to_do_when_there_is_nothing_to_show(browser, place):
    with visiting(browser, place.api) as page:
        expect_screen(page, "The database is not ready")
        expect(page.locator("pre")).to_contain_text("cfsql import")

        place.api.migrate()
        page.get_by_role("button", name="Look again").click()
        expect_screen(page, "There are no ratings yet")

        place.api.import_data(SAMPLE)
        page.get_by_role("button", name="Look again").click()
        expect_screen(page, "Overview")

        for address in (address_of("user", user=USER), address_of("item", movie="777"), "#/constructor"):
            page.goto(f"/{address}")
            expect_screen(page, "Not found")
            page.get_by_role("link", name="Go to the overview").click()
            expect_screen(page, "Overview")


@on_sqlite
def test_counts_without_titles_or_times(browser, place):
    orders = [("ann", "tea", 3), ("ann", "cup", 1), ("bob", "tea", 2), ("bob", "pot", 1)]
    place.api.import_data(orders, columns="user,movie,count")
    place.sql("UPDATE ratings SET rated_at = NULL")
    with visiting(browser, place.api) as page:
        expect(card(page, "Activity")).to_contain_text("no times")
        card(page, "Users").get_by_role("link", name="User ann").click()
        expect(card(page, "History").locator("li")).to_have_text([re.compile("Item tea.*× 3"), re.compile("Item cup")])

        page.get_by_role("link", name="Try it").click()
        page.get_by_role("combobox", name="Add an item").fill("cu")
        page.get_by_role("option", name="Item cup").click()
        expect(card(page, "Your list").locator(".name > a")).to_have_text(["Item tea", "Item pot"])


@on_sqlite
def test_a_list_and_a_screen_recover_from_a_lost_connection(browser, sample):
    with visiting(browser, sample.api, address_of("item", movie="5")) as page:
        expect_screen(page, "Alien (1979)")
        page.context.set_offline(True)
        card(page, "Similar").get_by_role("button", name="Show more").click()
        expect(card(page, "Similar").get_by_role("alert")).to_contain_text("does not answer")
        page.context.set_offline(False)
        page.get_by_role("button", name="Try again").click()
        similar = sample.api.similar(5, 30)
        expect_list(page, "Similar", similar)

        page.context.set_offline(True)
        card(page, "Similar").get_by_role("link").first.click()
        expect_screen(page, "The data is out of reach")
        page.context.set_offline(False)
        page.get_by_role("button", name="Look again").click()
        expect_screen(page, similar[0].title)
