"""What a page's markup says about its role, and about which of its links a template generated."""

import re
from functools import lru_cache
from itertools import compress

from crawler.records import LinkFlags, PageRole
from crawler.urls import HTTP_SCHEMES

# Classes that MediaWiki, WordPress, WooCommerce and Drupal put on <body>.
_UTILITY_BODY = re.compile(
    r"(?:^|\s)(?:ns-special|action-(?:edit|history|info|submit)|search-(?:no-)?results|login-action-\w+"
    r"|woocommerce-(?:cart|checkout|account))(?!\S)"
)
_LISTING_BODY = re.compile(r"(?:^|\s)(?:archive|ns-14|path-taxonomy|blog(?=\s+wp-))(?!\S)")
_CONTROL_CLASS = re.compile(r"btn|button|permalink|headerlink|action|tool|icon|reply|quote", re.IGNORECASE)
_POST_PERMALINK = re.compile(r"[=.](?:msg)?(\d{1,12})(?:[&;][^#]{0,200})?#[a-z_-]{0,12}\1$")
_IS_CONTENT = bytes(bool(flags & LinkFlags.CONTENT) for flags in range(256))
_IS_NAVIGATION = bytes(
    flags & (LinkFlags.CONTENT | LinkFlags.NAVIGATION) == LinkFlags.NAVIGATION for flags in range(256)
)
_MIN_LISTED_LINKS = 3


def infer_role(body_classes: str, link_flags: bytes, link_texts: list[str], text_length: int) -> PageRole:
    """Return UTILITY, LISTING or CONTENT. A listing is a page whose text outside navigation is mostly links."""
    if _UTILITY_BODY.search(body_classes):
        return PageRole.UTILITY
    if _LISTING_BODY.search(body_classes):
        return PageRole.LISTING
    content_texts = list(compress(link_texts, link_flags.translate(_IS_CONTENT)))
    navigation_length = len(" ".join(compress(link_texts, link_flags.translate(_IS_NAVIGATION))))
    is_mostly_links = 2 * len(" ".join(content_texts)) >= text_length - navigation_length
    return PageRole.LISTING if is_mostly_links and len(content_texts) >= _MIN_LISTED_LINKS else PageRole.CONTENT


@lru_cache(maxsize=4096)
def has_control_class(classes: str | None) -> bool:
    """Return whether a link with these classes looks like a template's control, such as Reply."""
    return _CONTROL_CLASS.search(classes or "") is not None


def is_generated_query(href: str, rel: str | None) -> bool:
    """Return whether `href`, which has a query, is a template's nofollow link or the permalink of one post."""
    if href.startswith(HTTP_SCHEMES):  # Authors paste absolute URLs, and forums mark those nofollow too.
        return False
    return "nofollow" in (rel or "").lower() or _POST_PERMALINK.search(href) is not None
