"""Recognizes bot challenges: interstitial pages that a firewall serves in place of the requested resource."""

import re

from crawler.http.response import Response
from crawler.records import Document, LinkFlags, Technology
from crawler.urls import get_origin

_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated", "sg-captcha")
_ERROR_STATUSES = (403, 405, 429, 503)
_PATH = re.compile(
    r"/\.within\.website/(\?|x/cmd/anubis/)|/\.well-known/(sgcaptcha|captcha|ddos-guard)/|/cdn-cgi/l/chk_|"
    r"/splashui/(challenge|captcha)"
)
# Only markup that a challenge has. Vendors also inject passive scripts and form widgets into ordinary pages.
_MARKUP = re.compile(
    rb"_cf_chl_opt|id=[\"']?(anubis_challenge|px-captcha|cf-challenge-running)|sucuri_cloudproxy_js|window\.gokuProps|"
    rb"/\.within\.website/x/cmd/anubis/static/img/(pensive|reject)|/\.well-known/sgcaptcha/|captcha-delivery\.com|"
    rb"/ddos-guard/js-challenge|Incapsula incident ID|[?&]bm-verify=|[Cc]hecking your browser before"
)
# Ordinary pages contain these too, so they count only with one of _ERROR_STATUSES.
_ERROR_PAGE = re.compile(
    rb"cf[_-]chl|<title>just a moment|checking your browser|captcha-delivery|px-captcha|_incapsula_resource|"
    rb"ddos-guard|verify (?:that )?you are (?:a )?human|are you a robot|robot check|discuss automated access",
    re.IGNORECASE,
)
_TITLE = re.compile(
    r"(just a moment|one moment,? please|making sure you.re not a bot|pardon our interruption|client challenge|"
    r"checking your browser|ddos-guard|robot (challenge screen|check)|(vercel )?security check(point)?|"
    r"(bot|human|browser) (verification|detection)|are you a (robot|human)|"
    r"(please )?verify(ing)? (that )?you( are|.re) (a human|human|not a (ro)?bot))\W*",
    re.IGNORECASE,
)
_MAX_WORD_COUNT = 200
_MAX_INTERNAL_LINK_COUNT = 2  # such as a legal notice
_INTERACTIVE = Technology.JAVASCRIPT.value | Technology.FORM.value | Technology.FRAME.value


def is_challenge(response: Response) -> bool:
    """Return whether `response` is a challenge by its status, headers and raw body.

    For status 200, also call `is_challenge_page`.
    """
    if any(map(response.headers.__contains__, _HEADERS)):
        return True
    if response.status == 200:
        return False
    if target := response.get_redirect_target():
        return bool(_PATH.search(target) or _MARKUP.search(response.body))
    if response.status in _ERROR_STATUSES and _ERROR_PAGE.search(response.body):
        return True
    return response.status not in (404, 410) and _MARKUP.search(response.body) is not None


def is_challenge_page(response: Response, document: Document) -> bool:
    """Return whether a successful `response` is a challenge. An article on challenges has more text or links."""
    if document.word_count > _MAX_WORD_COUNT:
        return False
    prefix, link_count = get_origin(response.url) + "/", 0
    for url, flags in zip(document.links, document.link_flags, strict=True):
        link_count += not flags & LinkFlags.NO_CLICK and url.startswith(prefix) and url != response.url
        if link_count > _MAX_INTERNAL_LINK_COUNT:
            return False
    if not link_count and document.technologies & _INTERACTIVE:
        if is_challenge_title(document.title) or is_challenge_title(document.heading):
            return True
        if not document.word_count and b"/_Incapsula_Resource?" in response.body:
            return True
    return _MARKUP.search(response.body) is not None


def is_challenge_title(title: str) -> bool:
    return _TITLE.fullmatch(title) is not None
