from crawler.robots import RobotsFile
from sentinel.bots.robots_suggestions import suggest_robots_lines
from tests.bots.logs import AHREFS, BINGBOT, FIREFOX, GOOGLEBOT, GPTBOT, format_log_line, run_analysis

SITE_ROBOTS = "User-agent: *\nDisallow: /private/\nAllow: /private/open\n"


def build_busy_log(*agents):
    return [format_log_line(agent, f"/{at}", at) for agent in agents for at in range(30)]


def test_suggest_robots_disallows_only_busy_crawlers_without_referrals(administrator):
    log = [*build_busy_log(AHREFS, GPTBOT, GOOGLEBOT, "UptimeRobot/2.0"), format_log_line("MJ12bot/1.4")]
    log.append(format_log_line(FIREFOX, referrer="https://chatgpt.com/"))
    lines = suggest_robots_lines(run_analysis(administrator, log, robots=SITE_ROBOTS))
    assert lines == "# AhrefsBot: 30 requests, 0 visits sent.\nUser-agent: AhrefsBot\nDisallow: /\n"


def test_suggest_robots_search_engine_gets_delay_and_keeps_rules(administrator):
    lines = suggest_robots_lines(run_analysis(administrator, build_busy_log(BINGBOT), robots=SITE_ROBOTS))
    policy = RobotsFile.parse(f"{SITE_ROBOTS}\n{lines}".encode()).get_policy("bingbot")
    assert policy.delay == 10
    assert [policy.is_allowed(path) for path in ("/", "/private/", "/private/open")] == [True, False, True]


def test_suggest_robots_already_disallowed_gets_only_comment(administrator):
    lines = suggest_robots_lines(
        run_analysis(administrator, build_busy_log(AHREFS), robots="User-agent: AhrefsBot\nDisallow: /\n")
    )
    assert "only your server can reliably block it" in lines
    assert RobotsFile.parse(lines.encode()).groups == []
