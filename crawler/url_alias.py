"""Maps the URLs at which a build directory will be published to the URLs at which it is crawled."""

import re
from functools import lru_cache
from typing import NamedTuple

from crawler.urls import get_path_and_query, get_site_key


class UrlAlias(NamedTuple):
    """Both URLs end in a slash. An alias without `published_url` changes nothing."""

    published_url: str = ""
    local_url: str = ""

    def convert_to_local(self, url: str) -> str:
        """Return the local URL for `url`, with either scheme and with or without www, or else `url` itself."""
        match = _compile_prefix(self.published_url).match(url) if self.published_url else None
        return self.local_url + url[match.end() :] if match else url

    def convert_to_published(self, url: str) -> str:
        is_local = self.published_url and url.startswith(self.local_url)
        return self.published_url + url[len(self.local_url) :] if is_local else url


@lru_cache(maxsize=16)
def _compile_prefix(published_url: str) -> re.Pattern[str]:
    location = get_site_key(published_url) + get_path_and_query(published_url).rstrip("/")
    return re.compile(rf"https?://(?:www\.)?{re.escape(location)}(?:/|$|(?=[?#]))")


NO_ALIAS = UrlAlias()
