"""Finds the referrer and the user agent among the quoted fields that follow a request, in any order."""

import re
from functools import lru_cache

_URL = re.compile(r"[a-z][a-z-]*://", re.IGNORECASE)
_AGENT = re.compile(
    r"(?!HTTP/|[\w-]+://)[a-z][^/]{0,60}/v?\d|[\w -]*(?:bot|spider|crawler)(?![\w.-]*\.[a-z])", re.IGNORECASE
)


@lru_cache(maxsize=1 << 12)
def is_user_agent(value: str) -> bool:
    return _AGENT.match(value) is not None


class QuotedFieldSelector:
    """Remembers where a file has its agent, for the lines whose agent is empty or unusual."""

    def __init__(self) -> None:
        self._agent_indexes: dict[int, int] = {}  # by field count

    def select_referrer_and_agent(self, fields: list[str]) -> tuple[str, str | None]:
        """Return the referrer and the agent, which is None if `fields` has none."""
        index = self._agent_indexes.get(len(fields), 1)
        if index >= len(fields) or not is_user_agent(fields[index]):
            index = next((index for index, value in enumerate(fields) if is_user_agent(value)), index)
            if index >= len(fields):
                return "", None
            self._agent_indexes[len(fields)] = index
        if index == 1 and (fields[0] == "-" or fields[0].startswith("http")):
            return fields[0], fields[1]
        # A URL further to the right is a proxy's upstream.
        return next(filter(_URL.match, fields[: index + 2]), ""), fields[index]
