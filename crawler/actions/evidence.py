from enum import IntEnum
from typing import NamedTuple


class EvidenceType(IntEnum):
    """Ordered by strength, so that a caller can ignore everything below a minimum."""

    ADMIN_AREA = 1
    TOKEN = 2
    ACTION = 3  # a verb, an HTTP method or a confirmation
    LOGOUT = 4


class Evidence(NamedTuple):
    type: EvidenceType
    reason: str  # shown to the user


LOGOUT_EVIDENCE = Evidence(EvidenceType.LOGOUT, "It would sign the crawl out.")
CART_EVIDENCE = Evidence(EvidenceType.ACTION, "It would change a shopping cart or wish list.")
