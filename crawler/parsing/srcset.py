import re

_URL = re.compile(r"[ \t\n\r\f,]*+([^ \t\n\r\f]++)")
_DESCRIPTORS = re.compile(r"(?:[^,(]++|\([^)]*+\)?)*+")


def parse_srcset(srcset: str) -> list[str]:
    """Return the URLs in `srcset`. By the HTML standard, a URL ends at whitespace and may contain commas."""
    urls = []
    position = 0
    while candidate := _URL.match(srcset, position):
        urls.append(candidate[1].rstrip(","))
        position = candidate.end()
        if not candidate[1].endswith(",") and (descriptors := _DESCRIPTORS.match(srcset, position)):
            position = descriptors.end()
    return urls
