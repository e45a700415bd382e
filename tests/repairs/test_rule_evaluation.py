import random
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urljoin

import pytest

from crawler.records import Verdict
from crawler.urls import get_path_and_query
from sentinel.repairs.redirect_rules import build_rule_set, format_rule_set
from sentinel.repairs.rule_matching import get_url_path_key
from sentinel.repairs.site_responses import KnownResponse, SiteResponses
from tests.repairs.test_rules import get_redirect_location, run_apache
from tests.support.static_sites import run_nginx

ORIGIN = "https://site.test"
HOST_SCRIPT = Path(__file__).parents[1] / "support" / "redirect_hosts.mjs"
FORMAT_BY_HOST = {"nginx": "nginx", "apache": "apache", "netlify": "redirects", "cloudflare": "redirects"}


def build_site(working=(), dead=(), redirects=None, skipped=()):
    verdicts = {Verdict.OK: working, Verdict.BROKEN: dead, Verdict.SKIPPED: skipped}
    responses = [KnownResponse(ORIGIN + path, verdict) for verdict, paths in verdicts.items() for path in paths]
    responses += [KnownResponse(ORIGIN + old, Verdict.REDIRECT, ORIGIN + new) for old, new in (redirects or {}).items()]
    return SiteResponses(ORIGIN + "/", lambda keys: [item for item in responses if get_url_path_key(item.url) in keys])


def evaluate_moves(site, moves, server):
    return build_rule_set(site, [(ORIGIN + old, ORIGIN + new) for old, new in moves.items()], server)


def get_targets(rule_set):
    return {rule.path + "?" * bool(rule.query) + rule.query: rule.target for rule in rule_set.rules}


def get_reasons(rule_set):
    return {get_path_and_query(dropped.url): dropped.reason for dropped in rule_set.dropped}


@contextmanager
def serve_rules(host, rules, directory, files):
    for name in files:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(name)
    if host == "nginx":
        with run_nginx(directory, "access_log off;\n" + rules) as url:
            yield url
    elif host == "apache":
        with run_apache(rules, in_htaccess=True, content_directory=directory) as url:
            yield url
    else:
        (directory / "_redirects").write_text(rules)
        with subprocess.Popen(["node", HOST_SCRIPT, host, directory], stdout=subprocess.PIPE, text=True) as process:
            try:
                yield f"http://127.0.0.1:{int(process.stdout.readline())}/"
            finally:
                process.terminate()


def follow_redirects(server_url, path):
    """Return the final status and path, with status None for a loop."""
    for _ in range(20):
        status, location = get_redirect_location(server_url, path)
        if not location:
            return status, path
        path = get_path_and_query(urljoin(server_url, location))
    return None, path


@pytest.mark.parametrize(
    ("working", "old", "new", "expected_reason"),
    [
        (["/about.html"], "/about", "/about.html", "On Cloudflare Pages, the rule matches its own target"),
        (["/about"], "/about/", "/about", "On Netlify, the rule matches its own target"),
        (["/shop?cat=0"], "/shop", "/shop?cat=0", "matches its own target"),
        (["/shop?cat=1", "/new"], "/shop", "/new", "captures /shop?cat=1, which works"),
        (["/docs/index.html", "/new"], "/docs/", "/new", "On Cloudflare Pages, the rule captures /docs/index.html"),
        (["/item?id=7&tab=2", "/new"], "/item?id=7", "/new", "On Netlify, the rule captures /item?id=7&tab=2"),
        (["/item"], "/item?id=7", "/item", "On Netlify, the rule loops"),
        ([], "/about", "/about.html", "On Cloudflare Pages, the rule loops"),
        (["/new"], "/wiki/Help:Old", "/new", "placeholder"),
        (["/new"], "/find?q=a%20b", "/new", "cannot match a query parameter"),
        (["/new"], "/find?/x=1", "/new", "cannot match a query parameter"),
    ],
)
def test_evaluation_unsafe_on_static_host_drops_rule_from_redirects_file_only(working, old, new, expected_reason):
    site = build_site(working, dead=[old])

    assert expected_reason in get_reasons(evaluate_moves(site, {old: new}, "redirects"))[old]
    assert get_targets(evaluate_moves(site, {old: new}, "nginx")) == {old: new}


@pytest.mark.parametrize("server", ["nginx", "apache", "redirects"])
@pytest.mark.parametrize(
    ("site_arguments", "expected_reason"),
    [
        ({"dead": ["/new"]}, "ends on /new, which is broken"),
        ({"dead": ["/gone"], "redirects": {"/new": "/gone"}}, "ends on /gone, which is broken"),
        ({"dead": ["/old"], "redirects": {"/new": "/old"}}, "loops"),
        ({"redirects": {"/new": "/x", "/x": "/new"}}, "which is broken"),
        ({"working": ["/old", "/new"]}, "captures /old, which works"),
        ({"working": ["/new", "/better"], "redirects": {"/old": "/better"}}, "which redirects to /better"),
    ],
)
def test_evaluation_unsafe_rule_is_dropped_with_reason(server, site_arguments, expected_reason):
    rule_set = evaluate_moves(build_site(**site_arguments), {"/old": "/new"}, server)

    assert rule_set.rules == []
    assert expected_reason in get_reasons(rule_set)["/old"]


@pytest.mark.parametrize("server", ["nginx", "redirects"])
def test_evaluation_deployed_rule_is_kept_unchanged(server):
    site = build_site(["/new", "/new?a=1"], redirects={"/old": "/new", "/old?a=1": "/new?a=1"})

    [rule] = evaluate_moves(site, {"/old": "/new"}, server).rules

    assert rule.any_query


def test_evaluation_unchecked_query_variant_is_not_captured():
    [rule] = evaluate_moves(build_site(["/new"], skipped=["/old?a=1"]), {"/old": "/new"}, "nginx").rules

    assert not rule.any_query


def test_evaluation_rule_into_dropped_loop_is_dropped():
    moves = {"/a": "/b", "/b": "/c", "/c": "/b"}

    assert get_reasons(evaluate_moves(build_site(dead=moves), moves, "nginx")).keys() == moves.keys()


def test_evaluation_chain_is_shortened_but_not_past_working_url():
    moves = {"/a": "/b#part", "/b": "/c", "/c": "/d"}

    rule_set = evaluate_moves(build_site(["/c", "/d"], dead=["/a", "/b"]), moves, "nginx")

    assert get_targets(rule_set) == {"/a": "/c#part", "/b": "/c"}


def test_evaluation_planned_site_keeps_vacated_and_drops_reused_sources():
    site, moves = build_site(["/a", "/b"]), {"/a": "/b", "/b": "/c"}
    site.remove_urls(ORIGIN + path for path in moves)
    site.add_urls(ORIGIN + path for path in moves.values())

    assert get_targets(evaluate_moves(site, moves, "nginx")) == {"/a": "/b"}


def test_rule_file_dropped_rule_is_one_comment_line():
    rule_set = evaluate_moves(build_site(dead=["/new?\\"]), {"/old": "/new?\\"}, "apache")

    comment = list(format_rule_set(rule_set, "apache"))[-1]

    assert comment == f"# Dropped /old -> {ORIGIN}/new?%5C: The rule ends on /new?%5C, which is broken.\n"


@pytest.mark.parametrize("host", FORMAT_BY_HOST)
def test_real_server_index_file_rule_keeps_directory_working(host, tmp_path):
    server = FORMAT_BY_HOST[host]
    moves = {"/index.html": "/", "/docs/index.html": "/docs/"}
    rules = "".join(format_rule_set(evaluate_moves(build_site(["/", "/docs/"]), moves, server), server))

    with serve_rules(host, rules, tmp_path, ["index.html", "docs/index.html"]) as url:
        assert follow_redirects(url, "/") == (200, "/")
        assert follow_redirects(url, "/docs/") == (200, "/docs/")
        assert follow_redirects(url, "/docs/index.html") == (200, "/docs/")


@pytest.mark.parametrize(
    ("host", "rule", "path"),
    [
        ("cloudflare", "/about /about.html 301", "/about.html"),
        ("cloudflare", "/about /about?cat=0 301", "/about?cat=1"),
        ("netlify", "/about /about?cat=0 301", "/about?cat=1"),
        ("netlify", "/about/ /about 301", "/about"),
        ("nginx", "location = /index.html { return 301 /; }", "/"),
    ],
)
def test_real_server_unevaluated_rule_loops(host, rule, path, tmp_path):
    with serve_rules(host, rule + "\n", tmp_path, ["index.html", "about.html"]) as url:
        assert follow_redirects(url, path)[0] is None


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("host", FORMAT_BY_HOST)
def test_real_server_random_rules_break_no_working_url(host, seed, tmp_path):
    generator, server = random.Random(seed), FORMAT_BY_HOST[host]
    files, working, dead, moves = [], [], [], {}
    for section in range(60):
        stems = [f"/s{section}/{name}" for name in "abc"]
        suffixes = ["", "/", ".html", "/index.html"]
        paths = [stem + suffix + query for stem in stems for suffix in suffixes for query in ("", "?x=1", "?x=1&y=2")]
        section_working = []
        for stem in stems[:2]:
            suffix = generator.choice(suffixes[1:])
            files.append((stem + suffix + "index.html" * (suffix == "/"))[1:])
            section_working.append(stem + suffix + generator.choice(["", "", "?x=1", "?x=1&y=2"]))
        sources = generator.sample([path for path in paths if path not in section_working], 6)
        moves |= {source: generator.choice(section_working * 3 + sources) for source in sources}
        working, dead = working + section_working, dead + sources
    rule_set = evaluate_moves(build_site(working, dead), moves, server)
    with serve_rules(host, "", tmp_path, files) as url:
        expected = {path: follow_redirects(url, path) for path in working}
    # Cloudflare Pages ignores rules for queries.
    sources = [path for path in get_targets(rule_set) if host != "cloudflare" or "?" not in path]

    with serve_rules(host, "".join(format_rule_set(rule_set, server)), tmp_path, files) as url:
        assert {path: follow_redirects(url, path) for path in working} == expected
        assert {path for path in sources if get_redirect_location(url, path)[0] != 301} == set()
        assert {path for path in sources if follow_redirects(url, path)[0] != 200} == set()
        assert {path for path in dead if follow_redirects(url, path)[0] is None} == set()
    assert len(sources) > 20
