class Wildcard:
    """A pattern that matches from the start of a text: `*` is anything, and a final `$` is the end.

    Matched with plain searches, because a regular expression with many stars can take exponential time.
    """

    __slots__ = ("_first", "_last", "_middle", "_whole")

    def __init__(self, pattern: str) -> None:
        anchored = pattern.endswith("$")
        self._first, *self._middle = pattern.removesuffix("$").split("*")
        self._whole = anchored and not self._middle
        self._last = self._middle.pop() if anchored and self._middle else ""

    def matches(self, text: str) -> bool:
        if not text.startswith(self._first):
            return False
        position = len(self._first)
        if self._whole:
            return position == len(text)
        for part in self._middle:
            match_offset = text.find(part, position)
            if match_offset < 0:
                return False
            position = match_offset + len(part)
        return text.endswith(self._last, position)
