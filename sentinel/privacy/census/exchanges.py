"""Serialization of a site's HTTP exchanges as one compressed value, since a large census has millions."""

from collections.abc import Iterator
from typing import Any

import msgspec

from crawler.browser.records import SiteFindings
from crawler.serialization import pack_text, unpack_text


def pack_exchanges(findings: SiteFindings) -> bytes:
    return pack_text(msgspec.json.encode({visit.choice: visit.exchanges for visit in findings.visits}))


def unpack_exchanges(packed: bytes | memoryview) -> Iterator[dict[str, Any]]:
    for choice, exchanges in msgspec.json.decode(unpack_text(packed)).items():
        for exchange in exchanges:
            for side in ("request_headers", "response_headers"):
                exchange[side] = [": ".join(header) for header in exchange[side]]
            yield {"choice": choice, **exchange}
