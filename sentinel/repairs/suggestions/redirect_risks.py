"""Detects permanent redirects whose target depends on the visitor, the date or the click.

Sites send 301 for these too, so the status code alone does not make a target safe to write into a link.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from urllib.parse import parse_qsl, unquote

from crawler.domains import get_registrable_domain
from crawler.records import ResourceType
from crawler.resource_types import detect_kind_from_url
from crawler.urls import get_hostname, get_path_and_query

RISKY_CONFIDENCE = 0.5
# ISO 639-1 codes in use on the web, and country codes that sites put in the same position.
_LOCALE_CODES = (
    "af|am|ar|az|be|bg|bn|bs|ca|cs|cy|da|de|el|en|es|et|eu|fa|fi|fr|ga|gl|gu|he|hi|hr|hu|hy|id|is|it|ja|ka|kk|km|kn|ko|"
    "lb|lt|lv|mk|ml|mn|mr|ms|mt|nb|ne|nl|nn|no|pa|pl|pt|ro|ru|si|sk|sl|sq|sr|sv|sw|ta|te|th|tl|tr|uk|ur|uz|vi|zh|"
    "ae|at|au|br|ch|cn|cz|dk|gb|gr|hk|ie|il|in|jp|kr|mx|nz|se|sg|tw|ua|us|za"
)
_LOCALE = re.compile(
    rf"(?:{_LOCALE_CODES})(?:[-_](?:{_LOCALE_CODES}|han[st]|latn|419)){{0,2}}|intl|eng|deu|ger|fra|spa|ita|"
    "english|deutsch|german|francais|french|espanol|spanish|italiano|nederlands"
)
_DEVICE = re.compile(
    r"m|mobile?|mobi|touch|wap|amp|desktop|tablet|ios|iphone|android|windows|win(32|64)|mac(os)?|linux"
)
_ACCESS_WALL = re.compile(
    r"(?:(?:wp|users?|account|customer|member|special)[-_:]?)?(?:(?:log|sign)[-_]?(?:in|on|up)|service[-_]?login)|"
    r"o?auth2?|authori[sz]e|authenticate|sso|saml2?|cas|idp|adfs|accounts|sessions?|register|subscribe|paywall|"
    r"anmeld(?:en|ung)|einloggen|connexion|se-connecter|iniciar-sesi[oó]n|acceder|accedi|entrar|inloggen|logowanie|"
    r"logga-in|(?:cookie[-_]?)?(?:consent|wall)|age[-_]?(?:gate|check|verification)|captcha|challenge"
)
_LOGIN_TITLE = re.compile(
    r"(?:^|[|:·–—‹-] )(?:please )?(?:(?:log|sign)[ -]?(?:in|on)|anmeld(?:en|ung)|connexion|se connecter|"
    r"iniciar sesión|accedi|inloggen|authentication required)\b",
    re.IGNORECASE,
)
_ERROR_PAGE = re.compile(
    r"40[134]|410|50[03]|error|(?:page[-_]?)?not[-_]?found|maintenance|unavailable|unsupported(?:[-_]browser)?|"
    r"(?:geo[-_]?)?blocked|(?:access[-_]?)?denied|expired|suspended(?:page)?|coming[-_]?soon|placeholder"
)
_ALIAS = re.compile(
    r"latest|current|stable|newest|recent|nightly|lts|today|daily|upcoming|random(?:page)?|"
    r"aktuell(?:e[rs]?)?|neueste[rs]?|derni[eè]re?|[uú]ltim[oa]|actual|nieuwste"
)
_VERSION = re.compile(r"\d+(?:\.(?:\d+|x))+|(?<![a-z0-9])v\d+(?![a-z0-9])")
_TOKEN = re.compile(
    r"(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{8,}|(?=[a-z]*\d+[a-z]+\d)[a-z0-9]{16,}|1\d{9}(?:\d{3})?", re.IGNORECASE
)
_REDIRECTOR = re.compile(
    r"go|goto|out|outbound|away|r|redir(?:ect)?|refer(?:ral)?|recommends?|aff(?:iliates?)?|clicks?|clk|track(?:ing)?|trk"
)
_TRACKING_PARAMETER = re.compile(
    r"utm_\w+|\w*cl(?:ic)?k?_?id|(?:aff|partner|campaign|referr)\w*|ref(?:_\w+|id)?|tag|via|sub_?id\d?|[mp][ck]_\w+"
)
_EXPIRING_PARAMETER = re.compile(
    r"sig(?:nature)?|exp(?:ires?|iry)?|x-(?:amz|goog)-[\w-]+|\w*(?:token|nonce|sess(?:ion)?_?id)|sid|hmac|policy"
)
# Parameters that select a document. Any other that a redirect adds is assumed to describe the request.
_CONTENT_PARAMETER = re.compile(
    r"(?:(?:page|post|product|item|article|cat|category|topic|doc|node)_?)?id|[pftv]|page|post|product|item|article|"
    r"cat|category|topic|title|name|slug|view|option|route|curid"
)
_INDEX_FILE = re.compile(r"(?:index|default)\.\w+")


class _ParsedUrl:
    """The parts of a URL in lower case and without percent-encoding."""

    def __init__(self, url: str) -> None:
        path, _, query = get_path_and_query(url).partition("?")
        self.url, self.host, self.path = url, get_hostname(url).removeprefix("www."), unquote(path).lower()
        self.domain = get_registrable_domain(self.host)
        self.segments = [segment for segment in self.path.split("/") if segment]
        if self.segments and _INDEX_FILE.fullmatch(self.segments[-1]):
            self.segments.pop()
        self.parameters = set(parse_qsl(query.lower(), keep_blank_values=True))

    @cached_property
    def labels(self) -> set[str]:
        """Subdomain labels, path segments, and the dot-separated parts of segments other than file extensions."""
        parts = [part for segment in self.segments for part in segment.split(".")[:-1] or [segment]]
        return {*self.host.removesuffix(self.domain).split("."), *parts}

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"[^\W_]+", " ".join([self.path, *(value for _, value in self.parameters)])))


@dataclass
class RedirectChain:
    urls: list[str]  # from the linked URL to the one that responded with content
    final_title: str
    final_kind: str
    starts_on_site: bool
    is_authenticated: bool  # whether the first request carried the crawl's credentials


def find_redirect_risk(chain: RedirectChain) -> str | None:
    """Return why the last URL of `chain` may not be a safe replacement for the first, or None."""
    hops = [_ParsedUrl(url) for url in chain.urls]
    return next((message for check, message in _CHECKS if check(chain, hops[0], hops[-1], hops)), None)


def has_new_transient_parameter(url: str, target: str) -> bool:
    """Return whether `target` has a signature, session or tracking parameter that `url` lacks."""
    names = {name for name, _ in _ParsedUrl(target).parameters - _ParsedUrl(url).parameters}
    return _has_match(_EXPIRING_PARAMETER, names) or any(name.startswith("utm_") for name in names)


def _has_match(pattern: re.Pattern[str], values: set[str]) -> bool:
    return any(map(pattern.fullmatch, values))


def _is_same_resource(source: _ParsedUrl, target: _ParsedUrl) -> bool:
    """Return whether the URLs differ only in scheme, `www.`, letter case, slashes or an index file name."""
    return (source.host, source.segments, source.parameters) == (target.host, target.segments, target.parameters)


def _is_access_wall(chain: RedirectChain, source: _ParsedUrl, target: _ParsedUrl, hops: list[_ParsedUrl]) -> bool:
    if _is_same_resource(source, target) or _has_match(_ACCESS_WALL, set(source.path.split(".")[0].split("/")[-1:])):
        return False  # The login page itself has moved.
    added_labels = {label for hop in hops for label in hop.labels} - source.labels
    added_values = {value for _, value in target.parameters - source.parameters}
    return _has_match(_ACCESS_WALL, added_labels | added_values) or bool(_LOGIN_TITLE.search(chain.final_title))


def _is_error_page(chain: RedirectChain, source: _ParsedUrl, target: _ParsedUrl, hops: list[_ParsedUrl]) -> bool:
    return _has_match(_ERROR_PAGE, target.labels - source.labels - {value for _, value in source.parameters})


def _is_tracking_link(chain: RedirectChain, source: _ParsedUrl, target: _ParsedUrl, hops: list[_ParsedUrl]) -> bool:
    changed_names = {name for hop in hops for name, _ in hop.parameters ^ source.parameters}
    removed_labels = {label for hop in hops for label in hop.labels} - target.labels
    return _has_match(_TRACKING_PARAMETER, changed_names) or _has_match(_REDIRECTOR, removed_labels)


def _has_new_token(chain: RedirectChain, source: _ParsedUrl, target: _ParsedUrl, hops: list[_ParsedUrl]) -> bool:
    has_path_parameter = re.search(r"[;/]\w+=|/\(\w\(", target.path) and target.segments != source.segments
    return bool(has_path_parameter) or _has_match(_TOKEN, target.words - source.words)


def _is_version_alias(chain: RedirectChain, source: _ParsedUrl, target: _ParsedUrl, hops: list[_ParsedUrl]) -> bool:
    if _has_match(_ALIAS, {word for hop in hops for word in hop.words | hop.labels} - target.words - target.labels):
        return True
    added_segments = [segment for segment in target.segments if segment not in source.segments]
    if set(_VERSION.findall(" ".join(added_segments))) - set(_VERSION.findall(source.path)):
        return True
    # Only a number is added, as in /docs/ to /docs/16/ or /prices.pdf to /prices-2026.pdf. A dated permalink has
    # several numeric directories in front of its slug.
    added_words = target.words - source.words
    is_dated_permalink = re.search(r"/\d{4}/\d\d/.*[a-z]", target.path)
    adds_only_numbers = bool(added_words) and all(word.isdecimal() for word in added_words)
    return bool(added_segments) and adds_only_numbers and source.words <= target.words and not is_dated_permalink


def _is_locale_redirect(chain: RedirectChain, source: _ParsedUrl, target: _ParsedUrl, hops: list[_ParsedUrl]) -> bool:
    (name, _, suffix), (target_name, _, target_suffix) = source.domain.partition("."), target.domain.partition(".")
    selects_country = (
        name == target_name and suffix != target_suffix and _LOCALE.fullmatch(target_suffix.split(".")[-1])
    )
    return bool(selects_country) or _has_match(_LOCALE, target.labels - source.labels)


def _is_device_redirect(chain: RedirectChain, source: _ParsedUrl, target: _ParsedUrl, hops: list[_ParsedUrl]) -> bool:
    file_words = target.words - source.words if chain.final_kind != ResourceType.PAGE else set()
    return _has_match(_DEVICE, (target.labels - source.labels) | file_words)


def _has_new_parameter(chain: RedirectChain, source: _ParsedUrl, target: _ParsedUrl, hops: list[_ParsedUrl]) -> bool:
    added_parameters = target.parameters - source.parameters
    is_same_path = source.segments == target.segments  # The parameter then holds a default, which can change.
    return any(is_same_path or not _CONTENT_PARAMETER.fullmatch(name) for name, _ in added_parameters)


def _is_forwarder(chain: RedirectChain, source: _ParsedUrl, target: _ParsedUrl, hops: list[_ParsedUrl]) -> bool:
    """A domain that has moved keeps its paths. A short link or persistent identifier does not."""
    changes_path = any(hop.domain != after.domain and hop.segments != after.segments for hop, after in pairwise(hops))
    return changes_path or (chain.starts_on_site and source.domain != target.domain)


def _is_fallback(chain: RedirectChain, source: _ParsedUrl, target: _ParsedUrl, hops: list[_ParsedUrl]) -> bool:
    depth = len(target.segments)
    is_ancestor = depth < len(source.segments) and source.segments[:depth] == target.segments
    is_first_page = source.segments[depth:] in (["1"], ["page", "1"])
    file_became_page = chain.final_kind == ResourceType.PAGE and detect_kind_from_url(source.url) not in (
        None,
        ResourceType.PAGE,
        ResourceType.OTHER,
    )
    return (is_ancestor and not is_first_page and not target.parameters) or file_became_page


def _is_https_downgrade(chain: RedirectChain, source: _ParsedUrl, target: _ParsedUrl, hops: list[_ParsedUrl]) -> bool:
    return source.url.startswith("https:") and target.url.startswith("http:")


def _is_user_specific(chain: RedirectChain, source: _ParsedUrl, target: _ParsedUrl, hops: list[_ParsedUrl]) -> bool:
    return chain.is_authenticated and not _is_same_resource(source, target)


_CHECKS: list[tuple[Callable[[RedirectChain, _ParsedUrl, _ParsedUrl, list[_ParsedUrl]], bool], str]] = [
    (_is_access_wall, "It redirects to a login or consent page, which other visitors may not get."),
    (_is_error_page, "It redirects to an error or placeholder page."),
    (_is_tracking_link, "It is a tracking or affiliate redirect. Replacing the link would change what is counted."),
    (_has_new_token, "The target contains a signature, session id or content hash, so it may expire."),
    (_is_version_alias, "It is an alias for the current version. The target will become outdated."),
    (_is_locale_redirect, "It redirects to one language or region. Other visitors may get another."),
    (_is_device_redirect, "It redirects to the version for one device. Other visitors may get another."),
    (_has_new_parameter, "The redirect adds query parameters that may apply to this request only."),
    (_is_forwarder, "It forwards to another site, like a short link. The forwarding URL may be the stable one."),
    (_is_fallback, "It redirects to a more general page, so the original may be gone."),
    (_is_https_downgrade, "It redirects from https to http."),
    (_is_user_specific, "The crawl was signed in, so the target may depend on the user."),
]
