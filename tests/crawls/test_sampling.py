import random

import pytest

from crawler.http import outage_detector
from crawler.roles.patterns import SourcePage
from crawler.roles.sampler import SAMPLE_SIZE
from sentinel.crawls.leases import Lease
from sentinel.crawls.models import Url
from sentinel.crawls.runner import execute_crawl
from tests.support.mock_server import MockResponse

POST_COUNT = 30


def build_page(title, body, head=""):
    words = random.Random(title).choices(["soil", "seed", "rain", "frost", "root", "leaf", "stem", "bloom"], k=80)
    return f"<title>{title}</title>{head}<h1>{title}</h1><p>{' '.join(words)}</p>{body}"


def build_links(paths, attributes=""):
    return "".join(f'<a href="{path}" {attributes}>{path}</a> ' for path in paths)


def build_blog():
    routes = {"/": build_page("Home", build_links(f"/post-{n}/" for n in range(POST_COUNT)))}
    for n in range(POST_COUNT):
        path = f"/post-{n}/"
        head = f'<link rel="canonical" href="{path}"><link rel="alternate" href="{path}feed/">'
        page = build_page(f"Post {n}", build_links([f"{path}?replytocom={n}", f"{path}?action=edit"]), head)
        routes |= {path: page, f"{path}?replytocom={n}": page}
        routes[f"{path}?action=edit"] = build_page(f"Editing post {n}", "<textarea></textarea>")
        routes[f"{path}feed/"] = MockResponse("<rss/>", type="application/rss+xml")
    return routes


def get_paths(crawl, **filters):
    return {"/" + url.split("/", 3)[3] for url in Url.objects.of(crawl).filter(**filters).values_list("url", flat=True)}


def get_page_paths(crawl):
    return get_paths(crawl, role__in=["content", "listing"])


def test_sampler_generated_patterns_requests_a_sample_of_each(mock_server, run_crawl):
    crawl = run_crawl(mock_server(build_blog()).url)
    assert len(get_page_paths(crawl)) == POST_COUNT + 1
    for role in ("duplicate", "utility", "machine"):
        assert len(get_paths(crawl, role=role)) == SAMPLE_SIZE
    assert len(get_paths(crawl, cause="sampled")) == 3 * (POST_COUNT - SAMPLE_SIZE)


def test_sampler_exhaustive_requests_every_url(mock_server, run_crawl):
    crawl = run_crawl(mock_server(build_blog()).url, exhaustive=True)
    assert get_paths(crawl, cause="sampled") == set()
    assert len(get_paths(crawl, role="duplicate", original__isnull=False)) == POST_COUNT


def test_sampler_any_order_selects_the_same_sample(mock_server, run_crawl):
    server = mock_server(build_blog())
    crawls = [run_crawl(server.url, order=order) for order in ("bfs", "dfs")]
    assert get_paths(crawls[0], cause="sampled") == get_paths(crawls[1], cause="sampled")


@pytest.mark.parametrize("paths", [["/alias", "/page"], ["/page", "/alias"]])
def test_sampler_pattern_comes_from_page_and_not_from_its_duplicate(mock_server, run_crawl, paths):
    page = build_page("Page", build_links(["/index.php?title=page&action=edit"]), '<link rel=canonical href="/page">')
    server = mock_server({"/": build_page("Home", build_links(paths)), "/page": page, "/alias": page})
    patterns = (
        Url.objects.of(run_crawl(server.url, concurrency=1)).exclude(pattern="").values_list("pattern", flat=True)
    )
    assert list(patterns) == ["/index.php?title={page}&action=edit"]


@pytest.mark.parametrize("request_count", [15, POST_COUNT + 8])
def test_sampler_pause_and_resume_keeps_the_sample(mock_server, run_crawl, monkeypatch, request_count):
    monkeypatch.setattr(outage_detector, "OUTAGE_TIMEOUT", 0)
    blog, outage = build_blog(), range(request_count, 10_000)

    def respond(request):
        return None if len(server.requests) in outage else blog.get(request.path, MockResponse(status=404))

    server = mock_server({"/*": respond})
    crawl = run_crawl(server.url, concurrency=1)
    assert crawl.state == "paused"
    outage = ()
    resumed, uninterrupted = execute_crawl(Lease.force_acquire(crawl.pk)), run_crawl(server.url)
    assert get_paths(resumed, cause="sampled") == get_paths(uninterrupted, cause="sampled")
    assert get_page_paths(resumed) == get_page_paths(uninterrupted)


@pytest.mark.parametrize("number", [4, 5])
def test_sampler_feed_in_every_template_is_requested(mock_server, run_crawl, number):
    routes, feed_path = build_blog(), f"/post-{number}/feed/"
    routes["/post-20/"] += f'<link rel="alternate" href="{feed_path}">'
    del routes[feed_path]
    assert get_paths(run_crawl(mock_server(routes).url, concurrency=1), verdict="broken") == {feed_path}


def test_sampler_authored_link_into_a_pattern_is_requested(mock_server, run_crawl):
    routes = build_blog()
    authored_paths = [f"/post-{n}/feed/" for n in range(10)] + ["/post-3/?replytocom=999"]
    routes["/post-29/"] += build_links(authored_paths)
    del routes["/post-7/feed/"]
    crawl = run_crawl(mock_server(routes).url)
    assert get_paths(crawl, cause="sampled").isdisjoint(authored_paths)
    assert "/post-7/feed/" in get_paths(crawl, verdict="broken", generation=0)


@pytest.mark.parametrize("template", ["/shop/?id={}", "/?p={}", "/index.php?title=Page{}"])
@pytest.mark.parametrize("attributes", ["", 'class="button"', 'rel="nofollow"'])
def test_sampler_content_in_a_query_is_never_cut(mock_server, run_crawl, template, attributes):
    paths = [template.format(n) for n in range(20)]
    routes = {"/": build_links(["/shop/"]), "/shop/": build_page("Shop", build_links(paths, attributes))}
    # One title and heading for all pages, so only their text tells them apart.
    routes |= {path: build_page(path, "").replace(path, "Shop") for path in paths[:-1]}
    crawl = run_crawl(mock_server(routes).url)
    assert get_page_paths(crawl) >= set(paths[:-1])
    assert get_paths(crawl, cause="sampled") == set()


def test_sampler_broken_buttons_are_all_reported(mock_server, run_crawl):
    paths = [f"/offer-{n}/" for n in range(12)]
    crawl = run_crawl(mock_server({"/": build_links(paths, 'class="button"')}).url)
    assert get_paths(crawl, verdict="broken", generation=0) == set(paths)


def test_sampler_zero_based_pagination_reaches_every_post(mock_server, run_crawl):
    routes = {"/": build_page("Home", build_links(f"/list-{n}/" for n in range(8)))}
    for n in range(8):
        routes[f"/list-{n}/"] = build_page(f"List {n}", build_links([f"/first-{n}", "?page=1"]))
        routes[f"/list-{n}/?page=1"] = build_page(f"List {n}", build_links([f"/second-{n}"]))
        routes |= {path: build_page(path, "") for path in (f"/first-{n}", f"/second-{n}")}
    crawl = run_crawl(mock_server(routes).url)
    assert get_page_paths(crawl) >= {f"/second-{n}" for n in range(8)}
    assert len(get_paths(crawl, role="pagination")) == 8


def test_sampler_shared_subpage_name_is_never_cut(mock_server, run_crawl):
    routes = {"/": build_page("Home", build_links(f"/tool-{n}/" for n in range(15)))}
    for n in range(15):
        routes[f"/tool-{n}/"] = build_page(f"Tool {n}", build_links(["install/"]))
        routes[f"/tool-{n}/install/"] = build_page(f"Install tool {n}", "")
    del routes["/tool-11/install/"]
    crawl = run_crawl(mock_server(routes).url)
    assert len(get_page_paths(crawl)) == 30
    assert get_paths(crawl, verdict="broken") == {"/tool-11/install/"}


@pytest.mark.parametrize("separator", ["-", "/"])
def test_sampler_path_filters_end_with_every_product_found(mock_server, run_crawl, separator):
    filters = [f"{name}{separator}{value}" for name in ("color", "size", "brand") for value in "abcd"]
    products = [f"/product/{n}" for n in range(10)]

    def respond(request):
        selected = [name for name in filters if f"/{name}/" in request.path]
        if request.path.startswith("/product/"):
            return build_page(request.path, "")
        if not request.path.startswith("/shop/") or "/".join(selected).count("/") + 3 < request.path.count("/"):
            return MockResponse(status=404)
        links = [f"{request.path}{name}/" for name in filters if name not in selected]
        return f"<title>Shop {' '.join(selected)}</title>{build_links(links + products[len(selected) :])}"

    server = mock_server({"/*": respond})
    crawl = run_crawl(server.url + "shop/", max_urls=2_000)
    assert get_page_paths(crawl) >= set(products)
    assert len(get_paths(crawl, status__isnull=False)) < 100


def test_source_page_reply_form_is_no_filter_combination():
    page = SourcePage("http://example.com/forum/news/topic/a/", {"http://example.com/forum/news/topic/create/"})
    assert not page.is_combination("http://example.com/forum/news/topic/a/post/create/")


def test_page_roles_second_spellings_merge_into_their_page(mock_server, run_crawl):
    posts = build_links(["/a.html", "/windows/", "/windows-10/"])
    routes = {"/": build_page("Home", build_links(["/index.html", "/news.html", "/a.html?utm_source=x"]) + posts)}
    routes["/index.html"] = routes["/"]
    routes["/news.html"] = build_page("News", build_links(["/news2.html"]))
    routes["/news2.html"] = build_page("News - Page 2", build_links(["/news.html"]))
    routes["/a.html"] = routes["/a.html?utm_source=x"] = build_page("A", "")
    routes["/windows/"] = build_page("Windows", posts)
    routes["/windows-10/"] = build_page("Windows 10", posts)
    server = mock_server(routes)
    merged = Url.objects.of(run_crawl(server.url)).filter(original__isnull=False).values_list("url", "original__url")
    assert {tuple(url.removeprefix(server.url) for url in urls) for urls in merged} == {
        ("index.html", ""),
        ("news2.html", "news.html"),
        ("a.html?utm_source=x", "a.html"),
    }


def test_page_roles_one_canonical_for_all_pages_merges_nothing(mock_server, run_crawl):
    head = '<link rel="canonical" href="/">'
    routes = {path: build_page(path, build_links(["/a", "/b"]), head) for path in ("/", "/a", "/b")}
    assert get_page_paths(run_crawl(mock_server(routes).url)) == {"/", "/a", "/b"}
