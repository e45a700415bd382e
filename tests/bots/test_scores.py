import gzip
import json
import math
import random
import statistics
from collections import Counter
from itertools import pairwise

import pytest

from crawler.robots import RobotsFile
from sentinel.bots.exceptions import InvalidLogInputError
from sentinel.bots.scoring import bot_stats, registry, temporary_store
from sentinel.bots.scoring.metrics import compute_access_score, compute_median
from sentinel.bots.scoring.robots_policies import RobotsEvaluator, decode_robots
from tests.bots.logs import AHREFS, BINGBOT, FIREFOX, GOOGLEBOT, GPTBOT, NOON, ROBOTS, format_log_line, run_analysis


@pytest.mark.parametrize(("referred", "crawled", "effective"), [(37, 27, 1.37037), (5448, 16_330, 0.33362)])
def test_effective_score_matches_published_values(scores, referred, crawled, effective):
    log = [format_log_line(BINGBOT, at=at) for at in range(crawled)]
    log += [format_log_line(FIREFOX, at=at, referrer="https://www.bing.com/search?q=x") for at in range(referred)]
    score = scores(log)["bingbot"]
    assert score.referred == referred
    assert score.crawled == crawled
    assert round(score.effective, 5) == effective


def test_referrals_count_only_page_visits_from_own_engine(scores):
    google = "https://www.google.com/"
    found = scores(
        [
            format_log_line(GOOGLEBOT),
            format_log_line(GPTBOT, referrer=google),
            format_log_line(AHREFS),
            format_log_line(FIREFOX, "/old", status=301, referrer=google),
            format_log_line(FIREFOX, "/new", referrer=google),
            format_log_line(FIREFOX, "/favicon.ico", referrer=google),
            format_log_line("-", referrer=google),
            format_log_line(FIREFOX, referrer="https://chatgpt.com/"),
            format_log_line(FIREFOX, "/paper.pdf", referrer="https://chatgpt.com/"),
        ]
    )
    assert {agent: score.effective for agent, score in found.items()} == {"Googlebot": 1, "GPTBot": 2, "AhrefsBot": 0}


def test_content_score_counts_rules_not_requests(scores):
    targets = ["/private/a", "/private/b", "/private/open", "/robots.txt", "/"]
    score = scores([format_log_line(target=target) for target in targets])["Googlebot"]
    assert score.content == 0.5
    assert score.forbidden == 2
    assert score.size == 500
    assert list(score.violations.order_by("pk").values_list("target", "rule", "line")) == [
        ("/private/a", "Disallow: /private/", 3),
        ("/private/b", "Disallow: /private/", 3),
    ]


def test_content_score_uses_crawler_group(scores):
    robots = "User-agent: *\nDisallow: /\n\nUser-agent: googlebot\nDisallow: /a\nDisallow: /b\nDisallow: /*.pdf$\n"
    robots += "\nUser-agent: bingbot\nDisallow:\nCrawl-delay: 3\n"
    agents = (GOOGLEBOT, "Googlebot-Image/1.0", BINGBOT, AHREFS)
    found = scores([format_log_line(agent, "/x.pdf", at) for agent in agents for at in (0, 3)], robots=robots)
    assert {agent: (score.content, score.access) for agent, score in found.items()} == {
        "Googlebot": (1 / 3, None),
        "Googlebot-Image": (1 / 3, None),
        "bingbot": (0, 0.5),
        "AhrefsBot": (1, None),
    }


def test_access_score_compares_median_interval_with_delay(scores):
    found = scores([*(format_log_line(at=at) for at in (0, 8, 16, 24, 90_000)), format_log_line(BINGBOT)])
    assert found["Googlebot"].access == pytest.approx(1 / (1 + math.exp(8 - 10)))
    assert found["bingbot"].access is None


def test_access_score_extreme_values_do_not_overflow():
    assert compute_access_score(10**7, 1) == 0
    assert compute_access_score(0, 10**9) == 1


def test_interval_keeps_fractional_seconds(scores):
    record = {"request": "GET / HTTP/1.1", "status": 200, "http_user_agent": GOOGLEBOT}
    log = [json.dumps(record | {"msec": NOON + step / 4}) + "\n" for step in range(9)]
    assert scores(log)["Googlebot"].interval == 0.25


@pytest.mark.parametrize("seed", range(8))
def test_median_interval_shuffled_and_split_logs_is_exact(scores, monkeypatch, seed):
    monkeypatch.setattr(temporary_store, "_BATCH_SIZE", 7)
    chance = random.Random(seed)
    span = chance.choice([100, 5_000, 500_000])
    times = {agent: [chance.randrange(span) for _ in range(chance.randint(2, 300))] for agent in (GOOGLEBOT, BINGBOT)}
    lines = [format_log_line(agent, f"/{chance.random()}", at) for agent, moments in times.items() for at in moments]
    chance.shuffle(lines)
    found = scores(lines[::3], gzip.compress("".join(lines[1::3]).encode()), lines[2::3])
    for name, moments in zip(("Googlebot", "bingbot"), times.values(), strict=True):
        assert found[name].interval == statistics.median(b - a for a, b in pairwise(sorted(moments)))
        assert sum(found[name].timeline) == found[name].crawled == len(moments)


def test_median_of_counts_equals_median_of_values():
    chance = random.Random(2)
    for _ in range(300):
        values = chance.choices(range(6), k=chance.randint(1, 9))
        assert compute_median(Counter(values)) == statistics.median(values)


def test_robots_evaluator_matches_crawler_policy():
    chance = random.Random(3)
    fragments = ["/", "a", "b", ".", "?", "=", "%61", "%2F", "%2f", "é", "%C3%A9", " ", "%20", "*", "$", "+", "%"]

    def path():
        return "/" + "".join(chance.choices(fragments, k=chance.randint(0, 4)))

    for _ in range(400):
        rules = "".join(f"{chance.choice(['Allow', 'Disallow'])}: {path()}\n" for _ in range(4))
        policy = RobotsFile.parse(f"User-agent: *\n{rules}".encode()).get_policy("any")
        targets = {path() for _ in range(30)}
        assert set(RobotsEvaluator(policy).find_violated_rules(targets)) == {
            item for item in targets if not policy.is_allowed(item)
        }


def test_analysis_duplicate_log_is_counted_once(administrator):
    log = [format_log_line(at=10 * step) for step in range(400)]
    analysis = run_analysis(administrator, log[:300], gzip.compress("".join(log).encode()), log)
    assert analysis.scores.get().crawled == 400
    assert analysis.scores.get().interval == 10
    assert "access.log.1 repeats access.log.0" in analysis.notes[0]


def test_analysis_file_without_user_agents_adds_note(administrator):
    analysis = run_analysis(administrator, [format_log_line()], [format_log_line().rpartition(' "-"')[0]])
    assert analysis.by_bots == 1
    assert "access.log.1 has no user agent field" in analysis.notes[0]


TWO_SITES = [
    *(format_log_line(target="/private/", at=at, host="www.one.example:443") for at in (0, 10)),
    format_log_line(at=20, host="one.example:80"),
    *(format_log_line(target=target, at=at, host="two.example") for target, at in (("/private/", 1), ("/tmp/", 11))),
]


def test_analysis_virtual_hosts_sums_scores(scores):
    score = scores(TWO_SITES)["Googlebot"]
    assert score.content == 0.5 + 1
    assert score.access == 0.5 + 0.5
    assert score.crawled == 5


def test_analysis_per_site_robots_txt_is_applied(scores):
    robots = {"one.example": ROBOTS, "two.example": "User-agent: *\nDisallow: /tmp/\n"}
    score = scores(TWO_SITES, robots=robots)["Googlebot"]
    assert score.content == 0.5 + 1
    assert score.access == 0.5


def test_analysis_site_filter_excludes_other_sites(administrator):
    analysis = run_analysis(administrator, TWO_SITES, site="two.example")
    assert analysis.sites == ["two.example"]
    assert analysis.scores.get().crawled == 2
    assert analysis.notes == ["Lines for other sites were skipped: one.example."]
    with pytest.raises(
        InvalidLogInputError, match=r"no line for three\.example\. They cover one\.example, two\.example"
    ):
        run_analysis(administrator, TWO_SITES, site="three.example")


def test_analysis_unnamed_lines_merge_into_single_site(scores):
    score = scores([format_log_line(target="/tmp/", host="example.com")], [format_log_line(target="/tmp/", at=4)])[
        "Googlebot"
    ]
    assert score.content == 0.5
    assert score.interval == 4


def test_violations_over_limit_keep_samples_per_rule(scores, monkeypatch):
    monkeypatch.setattr(bot_stats, "MAX_STORED_VIOLATIONS", 30)
    score = scores(
        [*(format_log_line(target="/private/", at=at) for at in range(50)), format_log_line(target="/tmp/", at=60)]
    )["Googlebot"]
    assert score.forbidden == 51
    assert Counter(score.violations.values_list("target", flat=True)) == {"/private/": 30, "/tmp/": 1}


def test_registry_unlisted_limit_keeps_listed_crawlers(scores, monkeypatch):
    monkeypatch.setattr(registry, "MAX_UNLISTED_BOTS", 3)
    assert set(scores([*(format_log_line(f"x{number}") for number in range(9)), format_log_line()])) == {
        "x0",
        "x1",
        "x2",
        "Googlebot",
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"<!doctype html><title>Not found</title>", "no User-agent line"),
        (b"Disallow: /\n", "no User-agent line"),
        (ROBOTS.encode("utf-16"), "Save it as UTF-8"),
        (ROBOTS.encode() * 10_000, "exceeds 500 KB"),
    ],
    ids=range(4),
)
def test_decode_robots_invalid_content_is_rejected(content, message):
    with pytest.raises(InvalidLogInputError, match=message):
        decode_robots(content)


@pytest.mark.parametrize("text", ["", "# nothing\n", "Sitemap: https://example.com/s.xml"])
def test_analysis_empty_robots_txt_adds_note(administrator, text):
    analysis = run_analysis(administrator, [format_log_line()], robots=decode_robots(text.encode()))
    assert analysis.notes == ["robots.txt sets no rules, so no crawler could violate one."]
