"""Searching a crawl, and through its site's own search, in Chromium."""

from playwright.sync_api import expect

from tests.browser.test_web import TIMEOUT_MS, find_serious_violations
from tests.support.mock_server import build_html

ROUTES = {
    "/": '<form action="/find" role="search"><input name="q"></form>' + build_html("/cars", "/history", title="Home"),
    "/cars": build_html(title="Fleet", text="Every car is electric."),
    "/history": build_html(title="History", text="The first automobile."),
    "/find*": build_html("/cars", "/history", "/lonely"),
    "/lonely": build_html(title="Lonely", text="A car that nothing links to."),
}


def click_and_wait(tab, role, name):
    """Click the element with `role` and `name`, and wait until the next page and its scripts have loaded."""
    with tab.expect_navigation(timeout=TIMEOUT_MS):
        tab.get_by_role(role, name=name).click()


def open_search(tab, product, website):
    site = website(ROUTES)
    crawl = product.run("crawl", site.url, "--rate", "0").stdout.strip()
    product.run("search", crawl, "car")  # Build the index first, or the page would reload later.
    tab.goto(f"/crawls/{crawl}/search/")
    assert find_serious_violations(tab) == []
    tab.get_by_label("Query").fill("car")
    return site


def test_search_page_semantic_toggle_and_lucky_button_work(tab, cli, mock_server):
    site = open_search(tab, cli, mock_server)
    with tab.expect_navigation(timeout=TIMEOUT_MS):
        tab.keyboard.press("Enter")
    expect(tab.locator("mark")).to_have_text(["car"])
    with tab.expect_navigation(timeout=TIMEOUT_MS):
        tab.get_by_label("Semantic search").click()
    expect(tab.locator("mark")).to_have_text(["car", "automobile"])
    assert find_serious_violations(tab) == []
    tab.get_by_role("button", name="feeling lucky").click()
    tab.wait_for_url(site.url + "cars")


def test_site_search_source_finds_orphan_and_renders_map(tab, cli, mock_server):
    open_search(tab, cli, mock_server)
    click_and_wait(tab, "button", "Use the site’s own search")
    tab.get_by_label("Query").fill("car")
    assert find_serious_violations(tab) == []
    tab.get_by_role("button", name="Search", exact=True).click()
    expect(tab.locator(".search-title")).to_have_count(2, timeout=TIMEOUT_MS)
    tab.wait_for_load_state()
    expect(tab.get_by_text("reaches 1 of these pages")).to_be_visible()
    assert find_serious_violations(tab) == []
    tab.get_by_role("link", name="Open as a map").click()
    expect(tab.locator("main canvas").first).to_be_visible(timeout=TIMEOUT_MS)

    click_and_wait(tab, "link", "Sources")
    assert find_serious_violations(tab) == []
    click_and_wait(tab, "link", "127.0.0.1")
    tab.get_by_label("Use settings from").select_option(index=1)
    tab.get_by_label("Test query").fill("car")
    with tab.expect_navigation(timeout=TIMEOUT_MS):
        tab.keyboard.press("Enter")
    expect(tab.get_by_text("3 results on 1 page")).to_be_visible(timeout=TIMEOUT_MS)
    assert find_serious_violations(tab) == []
