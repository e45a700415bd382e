from django.contrib.auth.models import User

from sentinel.search import mapping, tasks
from sentinel.search.index import refresh


def test_search_command_prints_results_by_score(shop_crawl, cli):
    rows = cli.read_records("search", shop_crawl.pk, "car OR trucks OR mechanics")
    assert {row["url"] for row in rows} == {shop_crawl.url + path for path in ("cars", "trucks", "jobs")}
    assert [row["score"] for row in rows] == sorted((row["score"] for row in rows), reverse=True)
    (row,) = cli.read_records("search", "all", "early", "spring", "--limit", "1")
    assert "Prune roses in early spring" in row["snippet"]


def test_search_command_malformed_query_marks_offset(shop_crawl, cli):
    assert cli.run("search", shop_crawl.pk, "cat (dog", status=2).stderr.endswith("  cat (dog\n      ^\n")


def test_search_page_highlights_matches_and_escapes_text(shop_crawl, authenticated_client):
    html = authenticated_client.get(f"/crawls/{shop_crawl.pk}/search/", {"q": "mechanics"}).text
    assert "<mark>mechanics</mark> &lt;script&gt;" in html
    assert f"/crawls/{shop_crawl.pk}/map/?q=mechanics" in html


def test_search_page_semantic_mode_shows_synonyms(shop_crawl, authenticated_client):
    html = authenticated_client.get(f"/crawls/{shop_crawl.pk}/search/", {"q": "car", "semantic": "on"}).text
    assert "automobile, auto, motorcar" in html
    assert "<mark>automobile</mark>" in html


def test_malformed_query_returns_400_with_offset(shop_crawl, authenticated_client):
    page, api = (
        authenticated_client.get(f"{root}/crawls/{shop_crawl.pk}/search/", {"q": "a (b"}) for root in ("", "/api")
    )
    assert page.status_code == 400
    assert api.status_code == 400
    assert "a <mark>(</mark>b" in page.text
    assert "At character 3" in api.json()["detail"]


def test_lucky_search_redirects_to_top_result(shop_crawl, authenticated_client):
    assert authenticated_client.get("/search/", {"q": "pricing", "lucky": 1}).url == shop_crawl.url + "pricing"
    assert "No page matches" in authenticated_client.get("/search/", {"q": "zebra", "lucky": 1}).text


def test_search_download_returns_csv(shop_crawl, authenticated_client):
    lines = b"".join(
        authenticated_client.get(f"/crawls/{shop_crawl.pk}/search/", {"q": "roses", "download": "csv"})
    ).splitlines()
    assert b"url,score,snippet" in lines[0]
    assert len(lines) == 2


def test_search_api_paginates_results(shop_crawl, authenticated_client):
    path = f"/api/crawls/{shop_crawl.pk}/search/"
    pages = [
        authenticated_client.get(path, {"q": '"sales team"', "page_size": 4, "page": number}).json()
        for number in (1, 2)
    ]
    assert [(body["count"], body["count_is_exact"], len(body["results"])) for body in pages] == [
        (7, True, 4),
        (7, True, 3),
    ]
    assert len({row["url"] for body in pages for row in body["results"]}) == 7


def test_search_all_covers_own_crawls_without_repeats(shop_crawl, authenticated_client, run_crawl, mock_server):
    newer = run_crawl(shop_crawl.url)
    other = run_crawl(mock_server({"/": "<p>Roses are red"}).url)
    run_crawl(mock_server({"/": "<p>Secret roses"}).url, owner=User.objects.create(username="other", is_staff=True))
    rows = authenticated_client.get("/api/search/", {"q": "roses"}).json()["results"]
    assert {(row["crawl"], row["url"]) for row in rows} == {
        (newer.pk, shop_crawl.url + "garden"),
        (other.pk, other.url),
    }
    assert len(rows) == 2


def test_search_page_large_index_enqueues_task(shop_crawl, authenticated_client, monkeypatch):
    enqueued = []
    monkeypatch.setattr(refresh, "_MAX_INLINE_NEW_PAGES", 1)
    monkeypatch.setattr(tasks.INDEX_CRAWL, "enqueue", enqueued.append)
    path = f"/crawls/{shop_crawl.pk}/search/?q=roses"
    assert "still being indexed" in authenticated_client.get(path).text
    assert enqueued == [shop_crawl.pk]
    tasks.INDEX_CRAWL.run(shop_crawl.pk)
    assert "<mark>roses</mark>" in authenticated_client.get(path).text


def test_map_search_supports_query_language(shop_crawl):
    assert len(mapping.search_pages(shop_crawl, "electric NEAR cleaned", 10)) == 2
    assert [len(mapping.search_pages(shop_crawl, query, 10)) for query in ("automobile", "~automobile")] == [1, 2]
