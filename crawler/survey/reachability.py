from crawler.exceptions import FetchError, FetchErrorCode
from crawler.http.fetcher import Fetcher


async def find_reachable_url(fetcher: Fetcher, candidates: list[str]) -> str:
    """Return the first URL in `candidates` whose server responds. Raise FetchError if there is none."""
    errors = []
    for url in candidates:
        try:
            await fetcher.check_url(url)
        except FetchError as error:
            if error.code in (FetchErrorCode.ROBOTS, FetchErrorCode.ROBOTS_UNREADABLE):
                raise
            errors.append(error)
        else:
            return url
    raise errors[0]
