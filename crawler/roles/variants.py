"""What a URL's spelling says about the page that it belongs to."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

_INDEX_FILE = re.compile(r"(?<=/)(?:index|default)\.(?:html?|php|aspx?|shtml)$", re.IGNORECASE)
_PAGE_PATH = re.compile(r"/(?i:(?:comment-)?(?:page|seite|pagina)[/-]?\d+(?:/|\.html?|/index\.html?)?)$")
_PAGE_PARAMETER = re.compile(
    r"(?:(?:[\w-]*[_-])?(?:paged?|pagenum|pageno|pg|start|limitstart|offset)|cpage)=\d+$|(?:page|subcat|file)(?:from|until)=",
    re.IGNORECASE,
)
_TRAILING_NUMBER = re.compile(r"[/_-]?(?<!\d)\d{1,4}(?P<ending>/|\.html?|)$")
_PAGE_LABEL = re.compile(
    r"\b(?:page|seite|p[aá]gina|sida|strona|страница) \d+(?: ?(?:of|von|sur|de|/) ?\d+)?", re.IGNORECASE
)
_WORD = re.compile(r"\w+")
_VIEW_PARAMETER = re.compile(
    r"(?:sort|order|dir(?:ection)?$|filter|(?:selected_)?facet|(?:min|max)[_-]?price|limit$|per[_-]?page|display$|layout$"
    r"|print|replytocom|utm_|ref$|fbclid|gclid|highlight|hilit|amp$)",
    re.IGNORECASE,
)
# Parameters that select what to do with a page, or in which format to send it.
MODE_PARAMETERS = frozenset({"action", "act", "do", "mode", "op", "task", "view", "tab", "format", "feed", "type"})
_TOOL_NAMES = (
    r"log[_-]?in|sign[_-]?(?:in|up)|regist(?:er|ration)|(?:lost|forgot|reset)[_-]?password|password[_-]?reset|resendpwd"
    r"|search|cart|basket|checkout|edit|add|create|reply|quote|print|diff|compare|share|wishlists?"
)
_TOOL_PATH = re.compile(rf"[/-](?:{_TOOL_NAMES})(?:/|\.\w+|/index\.\w+)?$", re.IGNORECASE)
_TOOL_MODE = re.compile(
    rf"(?:{_TOOL_NAMES}|history|revisions|info|backlink|recent|index|media|source|raw|export\w*)$", re.IGNORECASE
)
_SEARCH_PARAMETERS = frozenset({"s", "q", "search", "query", "keywords"})
_RETURN_PARAMETERS = frozenset(
    {"next", "redirect", "returnto", "redirect_to", "return_url", "returnurl", "oldid", "rev", "diff"}
)


def split_query(url: str) -> tuple[str, list[str]]:
    """Return `url` without its query, and its `name=value` parameters."""
    base, _, query = url.partition("?")
    return base, [parameter for parameter in query.split("&") if parameter]


def get_first_page_url(url: str) -> str | None:
    """Return the URL of the first page of the list that `url` is a later page of, or None."""
    if "?" not in url:
        first_url, count = _PAGE_PATH.subn("/", url)
        return first_url if count else None
    base, parameters = split_query(url)
    kept = [parameter for parameter in parameters if not _PAGE_PARAMETER.match(parameter)]
    first_base, count = _PAGE_PATH.subn("/", base)
    return _join_query(first_base, kept) if count or len(kept) < len(parameters) else None


def get_unnumbered_urls(url: str) -> list[str]:
    """Return `url` without the number that ends its path, as `/news.html` for `/news2.html`, in both spellings."""
    if not (match := _TRAILING_NUMBER.search(url)) or match.start() < url.find("/", len("https://")):
        return []
    first_url = url[: match.start()] + match["ending"]
    return list(dict.fromkeys([first_url, _INDEX_FILE.sub("", first_url)]))


def is_later_page_title(title: str, first_title: str) -> bool:
    """Return whether `title` equals `first_title`, but for a part such as "Page 2"."""
    return _WORD.findall(_PAGE_LABEL.sub("", title)) == _WORD.findall(_PAGE_LABEL.sub("", first_title))


def iter_original_urls(url: str) -> Iterator[str]:
    """Yield the URLs that `url` may be a variant or a later page of, with the most similar first."""
    first_page_url = get_first_page_url(url)
    base, parameters = split_query(first_page_url or url)
    essential = [parameter for parameter in parameters if not _VIEW_PARAMETER.match(parameter)]
    directory = _INDEX_FILE.sub("", base)
    bases = dict.fromkeys([base, directory, directory.rstrip("/"), directory.rstrip("/") + "/"])
    if directory.endswith("/"):
        bases[directory + "index.html"] = None
    for kept in (parameters, *(essential[:count] for count in range(min(len(essential), 4), -1, -1))):
        yield from (original for name in bases if (original := _join_query(name, kept)) != url)


def has_only_view_parameters(url: str, original_url: str) -> bool:
    """Return whether `url` only sorts, filters, formats or tracks `original_url`."""
    extra = set(split_query(url)[1]).difference(split_query(original_url)[1])
    return bool(extra) and all(
        _VIEW_PARAMETER.match(parameter) or _PAGE_PARAMETER.match(parameter) for parameter in extra
    )


def has_tool_parameter(url: str) -> bool:
    """Return whether the query of `url` asks for an editor, a history, a search or a similar tool."""
    for parameter in split_query(url)[1]:
        name, _, value = parameter.lower().partition("=")
        if (
            name in _SEARCH_PARAMETERS
            or name in _RETURN_PARAMETERS
            or (name in MODE_PARAMETERS and _TOOL_MODE.match(value))
        ):
            return True
    return False


def has_tool_path(url: str) -> bool:
    """Return whether the path of `url` ends in a tool's name. An article can too, so this needs further evidence."""
    return _TOOL_PATH.search(unquote(url.partition("?")[0])) is not None


def _join_query(base: str, parameters: list[str]) -> str:
    return f"{base}?{'&'.join(parameters)}" if parameters else base
