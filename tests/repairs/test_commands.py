from xml.etree import ElementTree

from crawler.urls import get_path_and_query
from sentinel.crawls.models import Crawl
from sentinel.repairs.triage import decisions, queries
from tests.support.mock_server import build_html


def write_site(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(content)
    return directory


def test_fix_command_recrawl_leaves_only_low_confidence_issues(cli, tmp_path):
    home = build_html(
        "About.html", "docs/instalation.html#Usage", "docs/", "docs/installation.html#usgae", "about.html", "zzz"
    )
    files = {
        "index.html": home + "<link rel=stylesheet href=s.css><img src=logo.png>",
        "about.html": build_html("docs", title="About"),
        "docs/index.html": build_html("about.html", title="Docs"),
        "docs/installation.html": build_html(title="Install") + "<h2 id=usage>Usage</h2><i id=Usage></i>",
        "s.css": "a { background: url(Logo.png) }",
        "logo.png": "x",
    }
    site = write_site(tmp_path / "my site", files)
    first = cli.run("crawl", site).stdout.strip()
    fixes = {get_path_and_query(row["url"]): row for row in cli.read_records("export", first, "fixes")}
    assert get_path_and_query(fixes["/About.html"]["suggestion"]) == "/about.html"
    assert fixes["/About.html"]["why"] == "The same URL in another letter case works."

    preview = cli.run("fix", first, site)
    assert "+a { background: url(logo.png) }" in preview.stdout
    assert "6 high-confidence suggestions that nobody has rejected" in preview.stderr
    assert cli.run("fix", first, site, "--accepted-only").stdout == ""
    assert (site / "s.css").read_text() == files["s.css"]
    assert 'return 301 "/about.html' in cli.run("export", first, "rules").stdout

    assert cli.run("fix", first, site, "--write").stdout == preview.stdout
    second = cli.run("crawl", site).stdout.strip()
    assert [get_path_and_query(row["url"]) for row in cli.read_records("export", second, "problems")] == ["/zzz"]
    changes = {get_path_and_query(row["url"]): row["change"] for row in cli.read_records("compare", first, second)}
    dead = ("/About.html", "/docs/instalation.html", "/docs/about.html", "/Logo.png")
    assert changes == {"/zzz": "still-broken"} | dict.fromkeys(dead, "fixed")


def test_fail_on_same_directory_shares_history(cli, tmp_path):
    site, report = (
        write_site(tmp_path / "site", {"index.html": build_html("old", "kept")}),
        tmp_path / "out" / "junit.xml",
    )
    assert "all are new" in cli.run("crawl", site, "--fail-on", "new-broken", status=1).stderr
    first = Crawl.objects.get()
    decisions.ignore_issues(first, queries.filter_unfixed(first).filter(url__endswith="kept"), "On purpose")
    cli.run("crawl", site, "--fail-on", "new-broken,emails")
    write_site(site, {"index.html": build_html("old", "kept", "new<%01>", "mailto:a@example.com")})
    cli.run("crawl", site, "--fail-on", "Broken", "--fail-on", "new-broken,emails", "--junit", report, status=1)
    suites = {
        item.get("name"): (item.get("failures"), item.get("skipped")) for item in ElementTree.parse(report).getroot()
    }
    assert suites == {"broken": ("2", "1"), "new-broken": ("1", "2"), "emails": ("1", "0")}


def test_directory_crawl_with_prefix_excludes_hidden_files(cli, tmp_path):
    write_site(
        tmp_path,
        {"index.html": build_html("/docs/a.html", "/a.html", ".env", "b/"), "a.html": "", ".env": "", "b/c": ""},
    )
    crawl = cli.run("crawl", tmp_path, "--prefix", "docs").stdout.strip()
    broken = {get_path_and_query(row["url"]) for row in cli.read_records("export", crawl, "broken")}
    assert broken == {"/a.html", "/docs/.env", "/docs/b/"}


def test_commands_invalid_input_fails_before_crawl(cli, tmp_path):
    assert "no index.html" in cli.run("crawl", tmp_path, status=2).stderr
    assert "does not exist" in cli.run("crawl", tmp_path / "missing", status=2).stderr
    assert "Choose from" in cli.run("crawl", tmp_path, "--fail-on", "all", status=2).stderr
    assert not Crawl.objects.exists()
