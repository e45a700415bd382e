"""The demo site's blog. Like one in a CMS, it has several generated URLs for each post."""

import re
from functools import cache
from typing import Any
from urllib.parse import parse_qs

from django.template.loader import render_to_string
from django.utils.text import slugify

from sentinel.crawls.store.bulk import iter_batches
from sentinel.demo.content import load_content
from sentinel.demo.hosts import START_URL

BLOG_PATH = "/journal/"
_POSTS_PER_PAGE = 4
_FEED_PATH = re.compile(r"(.*/)feed/")


@cache
def build_blog_pages() -> dict[str, dict[str, Any]]:
    """Return the posts and the listings by path, in the format of the pages in garden.toml."""
    blog, posts = load_content()["blog"], _load_posts()
    pages = {}
    for number, page_posts in enumerate(iter_batches(posts, _POSTS_PER_PAGE), 1):
        pages[_get_index_path(number)] = {
            "title": blog["title"] + f", page {number}" * (number > 1),
            "about": blog["about"],
            "posts": page_posts,
            "unlisted": number > 1,
            "previous_path": number > 1 and _get_index_path(number - 1),
            "next_path": number * _POSTS_PER_PAGE < len(posts) and _get_index_path(number + 1),
        }
    for post in posts:
        for term in (post["category"], *post["tags"]):
            listing = {"title": term["title"], "about": f"Journal posts about {term['title'].lower()}.", "posts": []}
            pages.setdefault(term["path"], listing | {"unlisted": True})["posts"].append(post)
    return pages | {post["path"]: post for post in posts}


def find_shortlink_target(path: str, query: str) -> str | None:
    """Return the path of the post that `?p=` in `query` names, or None."""
    post_ids = parse_qs(query).get("p", []) if path == BLOG_PATH else []
    return next((post["path"] for post in _load_posts() if str(post["id"]) in post_ids), None)


def render_feed(path: str) -> str | None:
    """Return the RSS feed at `path`, or None if there is none."""
    if (match := _FEED_PATH.fullmatch(path)) is None or (page := build_blog_pages().get(match[1])) is None:
        return None
    return render_to_string("demo/feed.xml", {"page": page, "path": match[1], "origin": START_URL.removesuffix("/")})


def _get_index_path(number: int) -> str:
    return BLOG_PATH + f"page/{number}/" * (number > 1)


def _build_term(taxonomy: str, title: str) -> dict[str, str]:
    return {"title": title, "path": f"{BLOG_PATH}{taxonomy}/{slugify(title)}/"}


@cache
def _load_posts() -> list[dict[str, Any]]:
    return [
        post
        | {
            "id": post_id,
            "path": f"{BLOG_PATH}{post['date']:%Y/%m}/{slugify(post['title'])}/",
            "category": _build_term("category", post["category"]),
            "tags": [_build_term("tag", tag) for tag in post["tags"]],
            "unlisted": True,
        }
        for post_id, post in enumerate(load_content()["blog"]["posts"], 1)
    ]
