"""Incremental crawls of sites whose listings change without a date of their own."""

import json
import time
from types import SimpleNamespace

import pytest

from tests.crawls.test_recrawls import NEW_DATE, OLD_DATE, describe_results
from tests.support.cms import mediawiki, wordpress
from tests.support.mock_server import MockResponse, build_html, build_response
from tests.support.results import get_urls_by_path

PAGE_SIZE, EXCERPT_LENGTH = 2, 6


class Magazine:
    """Posts in paginated lists. Only the first tag of a post is linked from it, and /tag/full/ shows whole posts."""

    def __init__(self, mock_server):
        self.posts = {f"/post-{index}": self.build_post(index) for index in range(12)}
        self.comments, self.list_footer = [], ""
        routes = {"/*": self.serve_page, "/sitemap.xml": self.serve_sitemap, "/comments": self.serve_comments}
        self.server = mock_server(routes)

    def build_post(self, index):
        text = " ".join(f"{chr(97 + index)}{letter}" for letter in "abcdefghijklmnop")
        tags = [f"t{index % 4}", "all", *["full"] * (index == 5)]
        return {"text": text, "tags": tags, "date": OLD_DATE, "summary": ""}

    def edit_post(self, path, **changes):
        self.posts[path] |= {"date": NEW_DATE, **changes}

    def serve_sitemap(self, request):
        dates = {path: post["date"] for path, post in self.posts.items()} | {"/about": OLD_DATE}
        dates |= {f"/tag/{tag}/": "" for post in self.posts.values() for tag in post["tags"]}
        entries = "".join(f"<url><loc>{path}</loc><lastmod>{date}</lastmod></url>" for path, date in dates.items())
        return build_response(f"<urlset>{entries}</urlset>", "application/xml")

    def serve_comments(self, request):
        items = "".join(f"<item><link>{self.server.origin}{link}</link></item>" for link in self.comments[::-1][:5])
        return build_response(f"<rss><channel>{items}</channel></rss>", "application/rss+xml")

    def serve_page(self, request):
        if request.path == "/":
            return build_html("/tag/t0/", "/about", "/comments", title="Home", text="Welcome " * 20)
        if request.path == "/about":
            return build_html(next(path for path in self.posts if "t1" in self.posts[path]["tags"]), title="About")
        if post := self.posts.get(request.path):
            comments = [link.partition("#")[2] for link in self.comments if link.startswith(f"{request.path}#")]
            text = post["text"] + "".join(f'<p id="{anchor}">Comment</p>' for anchor in comments)
            return build_html(f"/tag/{post['tags'][0]}/", title=request.path, text=text)
        tag, _, number = request.path.removeprefix("/tag/").removesuffix("/").partition("/page/")
        paths = [path for path, post in self.posts.items() if tag in post["tags"]][(int(number or 1) - 1) * PAGE_SIZE :]
        if not paths:
            return MockResponse("<title>Missing</title>", 404)
        text = " ".join(self.get_excerpt(self.posts[path], tag) for path in paths[:PAGE_SIZE])
        next_pages = [f"/tag/{tag}/page/{int(number or 1) + 1}/"] * (len(paths) > PAGE_SIZE)
        return build_html(*paths[:PAGE_SIZE], *next_pages, title=tag, text=f"{text} {self.list_footer}")

    def get_excerpt(self, post, tag):
        return post["summary"] or " ".join(post["text"].split()[: None if tag == "full" else EXCERPT_LENGTH])

    def append_text(self, path, **changes):
        self.edit_post(path, text=self.posts[path]["text"] + " postscript", **changes)

    def insert_post(self, position):
        posts = list(self.posts.items())
        self.posts = dict([*posts[:position], ("/post-13", self.build_post(13)), *posts[position:]])


CHANGES = {
    "excerpt": lambda site: site.edit_post("/post-6", text="Preface " + site.posts["/post-6"]["text"]),
    "end_of_post_shown_in_full": lambda site: site.append_text("/post-5"),
    "hidden_summary": lambda site: site.append_text("/post-6", summary="A summary"),
    "linked_tag": lambda site: site.append_text("/post-6", tags=["t3", "all"]),
    "unlinked_tag": lambda site: site.edit_post("/post-6", tags=["t2", "all", "t3"]),
    "newest_post": lambda site: site.insert_post(0),
    "backdated_post": lambda site: site.insert_post(7),
    "deleted_post": lambda site: site.posts.pop("/post-3"),
    "comment": lambda site: site.comments.append("/post-6#comment-1"),
    "list_template": lambda site: setattr(site, "list_footer", "Subscribe"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_incremental_change_in_lists_equals_first_crawl(mock_server, run_crawl, change):
    site = Magazine(mock_server)
    run_crawl(site.server.url)
    CHANGES[change](site)

    crawl = run_crawl(site.server.url, incremental=True)

    assert crawl.is_incremental
    assert describe_results(crawl) == describe_results(run_crawl(crawl.url, store_responses=False))


def test_incremental_edit_after_excerpt_requests_one_more_list_page(mock_server, run_crawl):
    site = Magazine(mock_server)
    run_crawl(site.server.url)
    site.append_text("/post-6")
    site.server.requests.clear()

    run_crawl(site.server.url, incremental=True)

    assert {request.path for request in site.server.requests if "/tag/" in request.path} == {"/tag/t0/", "/tag/t2/"}


def test_incremental_more_comments_than_feed_lists_is_full(mock_server, run_crawl):
    site = Magazine(mock_server)
    run_crawl(site.server.url)
    site.comments += [f"/post-{index}#comment-{index}" for index in range(6)]

    assert "more new comments" in run_crawl(site.server.url, incremental=True).recrawl_message


def test_incremental_rendered_listing_links_to_new_post(mock_server, run_crawl):
    def serve_shell(request):
        return f"<title>List</title><script src='/entries{request.path}'></script>"

    def serve_entries(request):
        html = site.serve_page(SimpleNamespace(path=request.path.removeprefix("/entries")))
        return build_response(f"document.write({json.dumps(html)})", "text/javascript")

    site = Magazine(mock_server)
    site.posts = dict(list(site.posts.items())[:3])
    site.server.routes = {"/tag/*": serve_shell, "/entries/*": serve_entries} | site.server.routes
    run_crawl(site.server.url, render=True)
    site.posts = {"/post-14": site.build_post(14)} | site.posts

    crawl = run_crawl(site.server.url, render=True, incremental=True)

    assert crawl.is_incremental
    assert get_urls_by_path(crawl)["/post-14"].inlinks == 2


def edit_wordpress(site):
    site.run_php(
        "[$first, $second] = get_posts(['numberposts' => 2, 'offset' => 11]);"
        "wp_insert_comment(['comment_post_ID' => $first->ID, 'comment_content' => '<a href=/none/>A link</a>']);"
        "wp_update_post(['ID' => $second->ID, 'post_content' => 'Rewritten']);"
        "wp_update_term(get_cat_ID('News'), 'category', ['name' => 'Announcements']);"
    )


def edit_mediawiki(site):
    site.run_maintenance("edit.php", "Alder Hill", stdin="[[Nowhere]] [[Category:Rivers]]")
    site.run_maintenance("runJobs.php")


@pytest.mark.parametrize(
    ("package_root", "serve_site", "edit_site"),
    [
        (wordpress.PACKAGE_ROOT, wordpress.serve_wordpress, edit_wordpress),
        (mediawiki.PACKAGE_ROOT, mediawiki.serve_mediawiki, edit_mediawiki),
    ],
    ids=["wordpress", "mediawiki"],
)
def test_incremental_real_cms_has_pages_of_first_crawl(tmp_path, run_crawl, package_root, serve_site, edit_site):
    def describe_pages(crawl):
        """A wiki's tools show the time or a random page."""
        urls, links, digests = describe_results(crawl)
        pages = {url for url, _, _, _, role, *_ in urls if role in ("content", "listing")}
        return [row for row in (*links, *digests) if row[0] in pages]

    if not package_root.exists():
        pytest.skip(f"{package_root} is not installed.")
    with serve_site(tmp_path) as site:
        time.sleep(1)  # A page that changed in the second in which a crawl started counts as changed after it.
        run_crawl(site.url, external=False, concurrency=2)
        edit_site(site)

        crawl = run_crawl(site.url, external=False, concurrency=2, incremental=True)
        reference = run_crawl(site.url, external=False, concurrency=2, store_responses=False)

    assert crawl.is_incremental
    assert describe_pages(crawl) == describe_pages(reference)
