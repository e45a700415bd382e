"""Detects session ids, which give one page unlimited URLs. The first URL of each page is still fetched."""

import re
from collections import defaultdict

from crawler.records import Document

_KNOWN_NAME = re.compile(r"(j|php|asp|asp\.net_)?sess(ion)?[_-]?id\w*|oscsid|zenid|cfid|cftoken", re.IGNORECASE)
_LIKELY_NAME = re.compile(rf"sid|sess(ion)?|{_KNOWN_NAME.pattern}", re.IGNORECASE)
_IN_PATH = re.compile(r";(?:j?sessionid|sid)=[^/?;]*|/\([A-Z]\([a-z0-9]{20,}\)\)", re.IGNORECASE)
_TOKEN = re.compile(r"[\w%.=-]{8,}")
_MIN_DUPLICATES = 4
_MAX_CANDIDATES = 50_000


class SessionIdDetector:
    def __init__(self) -> None:
        self._fetched: set[str] = set()
        self._learned_names: set[str] = set()
        self._duplicate_counts: defaultdict[tuple[str, str, int], int] = defaultdict(int)

    def get_skip_reason(self, url: str) -> str | None:
        if "=" not in url and "(" not in url:
            return None
        base_url, _, query = url.partition("?")
        pairs = query.split("&")
        other_pairs = [pair for pair in pairs if not self._is_session_parameter(pair)]
        stripped_url = _IN_PATH.sub("", base_url)
        if len(other_pairs) == len(pairs) and stripped_url == base_url:
            return None
        page = f"{stripped_url}?{'&'.join(other_pairs)}"
        if page in self._fetched:
            return "Crawler trap: the same page was already fetched under another session id."
        self._fetched.add(page)
        return None

    def record_page(self, url: str, document: Document) -> None:
        """Classify a parameter of `url` as a session id if the page is unchanged for new values and links to another
        value.
        """
        base_url, _, query = url.partition("?")
        pairs = query.split("&")
        for pair in pairs[:20]:
            name, _, value = pair.partition("=")
            if not (_TOKEN.fullmatch(value) or _LIKELY_NAME.fullmatch(name)):
                continue
            if self._is_session_parameter(pair) or len(self._duplicate_counts) > _MAX_CANDIDATES:
                continue
            # An item token always leads to the same page, whereas a session id is added to every link.
            matching_links = [link for link in document.links if f"?{name}=" in link or f"&{name}=" in link]
            values = {link.partition(f"{name}=")[2].partition("&")[0] for link in matching_links}
            is_random = not value.isdecimal() and any(map(str.isdecimal, value)) and any(map(str.isalpha, value))
            if values - {value} and (is_random or _LIKELY_NAME.fullmatch(name)):
                key = (
                    name,
                    f"{base_url}?{[other_pair for other_pair in pairs if other_pair != pair]}{document.title}",
                    document.digest,
                )
                self._duplicate_counts[key] += 1
                if self._duplicate_counts[key] >= _MIN_DUPLICATES:
                    self._learned_names.add(name)

    def _is_session_parameter(self, pair: str) -> bool:
        name, _, value = pair.partition("=")
        return name in self._learned_names or bool(_KNOWN_NAME.fullmatch(name) and _TOKEN.fullmatch(value))
