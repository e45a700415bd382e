import csv
import io

from tests.support.cli import CliRunner


def test_export_prints_csv_jsonl_and_sitemap(cli, site, crawl):
    records = cli.read_records("export", crawl.pk, "broken")
    table = list(csv.DictReader(io.StringIO(cli.run("export", crawl.pk, " Broken ").stdout)))
    assert [row["via"] for row in table] == [row["via"] for row in records]
    assert records[0].items() >= {"url": site.url + "gone", "source": site.url, "status": 404, "text": "go"}.items()
    assert f"<loc>{site.url}a</loc>" in cli.run("export", crawl.pk, "sitemap").stdout


def test_export_ascii_locale_prints_utf_8(crawl):
    with CliRunner(PYTHONIOENCODING="ascii") as product:
        assert "Über uns" in product.run("export", crawl.pk, "urls").stdout


def test_export_invalid_argument_lists_choices(cli, crawl):
    assert "There is no crawl '999'" in cli.run("export", 999, "urls", status=2).stderr
    assert "Broken links" in cli.run("export", crawl.pk, "borken", status=2).stderr
    assert "csv, jsonl" in cli.run("export", crawl.pk, "urls", "--format", "xls", status=2).stderr


def test_export_imports_no_heavy_libraries(crawl):
    with CliRunner(PYTHONPROFILEIMPORTTIME="1") as product:
        imported = {
            line.rpartition("|")[2].strip() for line in product.run("export", crawl.pk, "broken").stderr.splitlines()
        }
    assert "sentinel.reports.pagination" in imported
    assert not imported & {"numpy", "networkx", "celery", "httptools", "playwright", "rest_framework.views"}
