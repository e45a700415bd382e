from sentinel.bots.aggregation import aggregate_scores
from tests.bots.logs import AHREFS, BINGBOT, FIREFOX, format_log_line, run_analysis


def test_aggregate_separate_logs_sums_scores(administrator):
    first = run_analysis(
        administrator, [format_log_line(target="/tmp/"), format_log_line(at=10), format_log_line(BINGBOT)]
    )
    second = run_analysis(
        administrator, [format_log_line(target="/tmp/"), format_log_line(FIREFOX, referrer="https://google.com/")]
    )
    google, bing = aggregate_scores([first, second])
    assert [google[name] for name in ("agent", "content", "access", "effective")] == ["Googlebot", 1, 0.5, 1 / 3]
    assert bing["content"] == 0
    assert bing["access"] is None


def test_aggregate_site_without_crawler_counts_referrals(administrator):
    visit = format_log_line(FIREFOX, referrer="https://www.google.com/")
    [google] = aggregate_scores(
        [
            run_analysis(administrator, [format_log_line(), format_log_line(at=60), visit]),
            run_analysis(administrator, [visit] * 2),
        ]
    )
    assert google["referred"] == 3
    assert google["effective"] == 1.5
    assert google["logs"] == 1


def test_aggregate_delay_obeyed_on_many_sites_outranks_one_violation(administrator, authenticated_client):
    polite = [format_log_line(BINGBOT, at=at) for at in (0, 10, 20)]
    analyses = [
        run_analysis(administrator, log)
        for log in (polite, polite, [*polite, format_log_line(AHREFS), format_log_line(AHREFS, at=1)])
    ]
    assert [(row["agent"], round(row["access"], 2)) for row in aggregate_scores(analyses)] == [
        ("AhrefsBot", 1),
        ("bingbot", 1.5),
    ]
    shown = authenticated_client.get("/bots/added-up/", {"logs": [item.pk for item in analyses]}).text
    assert "Too fast" in shown
    assert analyses[0].scores.get().get_absolute_url() in shown


def test_aggregate_empty_selection_redirects_to_list(authenticated_client):
    assert "Select the logs" in authenticated_client.get("/bots/added-up/", follow=True).text
