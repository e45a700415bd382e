from tests.bots.logs import AHREFS, FIREFOX, format_log_line


def test_demo_log_upload_shows_scores_and_map_colors(tab, tmp_path):
    tab.get_by_role("button", name="Try the demo").click()
    tab.locator("h1").get_by_text("Finished").wait_for(timeout=90_000)

    visits = [format_log_line(AHREFS, "/members/list", at) for at in range(30)]
    visits += [format_log_line(FIREFOX, "/"), format_log_line(FIREFOX, "/Visit/hours.html", status=404)]
    (log := tmp_path / "access.log").write_text("".join(visits))
    tab.goto("/bots/?crawl=" + tab.url.split("/")[-2])
    tab.get_by_label("Access logs").set_input_files(log)
    tab.get_by_role("button", name="Score the crawlers").click()
    tab.get_by_role("link", name="AhrefsBot").click(timeout=90_000)
    tab.get_by_text("30 requests broke 1 of its 1 rule.").wait_for()

    tab.get_by_role("link", name="Test its robots.txt").click()
    tab.get_by_label("URLs").fill("/members/list")
    tab.get_by_role("button", name="Test", exact=True).click()
    tab.get_by_role("cell", name="Disallow: /members/").wait_for()

    tab.goto("/bots/")
    tab.get_by_role("link", name="access.log").click()
    tab.get_by_role("link", name="With a crawl").click()
    tab.get_by_text("The same URL in another letter case works.").wait_for()
    tab.get_by_role("link", name="Hits by people").first.click()
    tab.locator("#map[data-ready]").wait_for()
    tab.get_by_text("1 to 9 hits").wait_for()
