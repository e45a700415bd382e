from playwright.sync_api import expect

from tests.browser.test_web import find_serious_violations
from tests.support.mock_server import build_html


def test_rules_page_dropped_rule_is_explained_and_removable(tab, cli, mock_server):
    routes = {"/about.html": build_html(title="About"), "/team": build_html(title="Team")}
    server = mock_server({"/": build_html("/about", "/about.html", "/Team", "/team", "/zzz"), **routes})
    crawl_id = cli.run("crawl", server.url, "--rate", 0).stdout.strip()
    tab.goto(f"/crawls/{crawl_id}/mend/")

    tab.get_by_role("button", name="Accept 2 high-confidence suggestions").click()
    expect(tab.locator(".rule-warnings")).to_contain_text("On Cloudflare Pages")
    tab.get_by_role("button", name="Enter a URL").click()
    tab.get_by_label("New URL").fill("/missing")
    tab.keyboard.press("Enter")
    expect(tab.locator("dialog[open]")).to_contain_text("/missing is broken too")
    tab.keyboard.press("Escape")

    tab.get_by_role("link", name="Review 2 accepted redirects").click()
    rows = tab.locator("tbody tr")
    expect(rows.first).to_contain_text("Not in _redirects")
    assert find_serious_violations(tab) == []
    rows.first.get_by_role("button", name="Remove").click()
    expect(rows).to_have_count(1)
