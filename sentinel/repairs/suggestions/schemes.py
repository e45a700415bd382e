"""Links with a scheme that is missing, mistyped or outdated."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from crawler.domains import get_public_suffix
from crawler.urls import get_origin, get_path_and_query, is_http_url, resolve_url
from sentinel.repairs.suggestions.records import HIGH_CONFIDENCE, Suggestion
from sentinel.repairs.suggestions.url_index import WorkingUrlIndex

_HOST = r"(?:[a-z0-9][a-z0-9-]{0,62}\.){1,8}[a-z]{2,24}"
_MAIL = re.compile(rf"/(?:mailto[;/ ]+)?([\w.+'-]{{1,64}}@({_HOST}))(\?.*)?$", re.IGNORECASE)
_HOST_IN_PATH = re.compile(rf"/({_HOST})(?=[/?]|$)", re.IGNORECASE)
# As `http//example.com`, `https:/example.com` or `http://https://example.com`, once a browser has resolved them.
_MALFORMED_SCHEME = re.compile(rf"(?:^|/)\s*(https?)[:;]?/+\s*({_HOST}(?:[/?].*)?)$", re.IGNORECASE)
_UNAMBIGUOUS_SUFFIXES = ("com", "org", "net", "edu", "gov", "io", "co.uk")


def suggest_missing_scheme(url: str, url_index: WorkingUrlIndex) -> Iterator[Suggestion]:
    """Suggest a scheme for the internal `url`, as a link without one is resolved as a relative URL."""
    path = get_path_and_query(url)
    if (mail := _MAIL.search(unquote(path))) and get_public_suffix(mail[2].lower()):
        query = url[url.index("?") :] if mail[3] and "?" in url else ""
        yield Suggestion(f"mailto:{mail[1]}{query}", "It is an e-mail address without mailto: in front.", 0.97)
        return
    for host in _HOST_IN_PATH.finditer(path.partition("?")[0]):
        name, target = host[1].lower(), _parse_url(f"https://{path[host.start(1) :]}")
        directory = get_origin(url) + path[: host.end()] + "/"
        if not (suffix := get_public_suffix(name)) or suffix == name or directory in url_index.directories:
            continue
        if get_origin(target) in url_index.origins or name.startswith("www."):
            confidence = 0.95
        elif suffix in _UNAMBIGUOUS_SUFFIXES:
            confidence = HIGH_CONFIDENCE
        elif path[host.end() :].startswith("/"):
            confidence = 0.6
        else:
            continue  # as setup.py or README.md
        if target and target not in url_index.failing:
            yield Suggestion(target, "It is another site's URL without https:// in front.", confidence)
        return


def suggest_corrected_scheme(url: str, url_index: WorkingUrlIndex) -> Iterator[Suggestion]:
    if not (match := _MALFORMED_SCHEME.search(url.partition("?")[0], 1 if is_http_url(url) else 0)):
        return
    if not is_http_url(url) or get_origin(url).endswith(("//http", "//https")) or url_index.is_internal(url):
        target = _parse_url(f"{match[1]}://{match[2]}{url[match.end() :]}")
        if target and target not in url_index.failing:
            yield Suggestion(target, "The URL's scheme is malformed.", 0.96)


def suggest_https_url(url: str, url_index: WorkingUrlIndex) -> Iterator[Suggestion]:
    if not url.startswith("http://"):
        return
    https_url = "https" + url.removeprefix("http")
    if https_url in url_index.by_url:
        yield Suggestion(https_url, "The same URL works over https.", 0.97)
    elif get_origin(https_url) in url_index.origins and https_url not in url_index.failing:
        yield Suggestion(https_url, "The same host responds over https, but this URL was not requested there.", 0.6)


def _parse_url(text: str) -> str:
    try:
        return resolve_url(text, "")
    except ValueError:
        return ""
