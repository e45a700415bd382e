"""The options and results of a census visit."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

DEEP_LINK_COUNT = 6

Technique = Literal["canvas", "font", "audio", "webrtc"]
StorageArea = Literal["localStorage", "sessionStorage", "IndexedDB"]


class CensusMethod(Struct, frozen=True):
    mode: Literal["shallow", "deep"] = "shallow"
    seed: int = 0
    consent: bool = True
    dnt: bool = False
    gpc: bool = False


class ConsentChoice(StrEnum):
    """The choice submitted to the consent banner."""

    NONE = "none"
    REJECT = "reject"
    ACCEPT = "accept"


class Exchange(Struct):
    """A request and its response."""

    page: str
    url: str
    method: str
    type: str
    request_headers: list[tuple[str, str]] = []
    status: int | None = None
    response_headers: list[tuple[str, str]] = []
    failure: str = ""


class Cookie(Struct):
    name: str
    domain: str
    path: str
    value: str
    lifetime: int | None  # seconds; None until the browser closes
    secure: bool
    http_only: bool
    same_site: str
    via: str  # http or script
    set_by: str  # the response's or the script's URL
    refused: bool = False  # by Chromium, because SameSite=None is missing. Other browsers store it.


class StoredKey(Struct):
    area: StorageArea
    origin: str
    key: str
    set_by: str


class Fingerprint(Struct):
    technique: Technique
    script: str
    evidence: str


class Visit(Struct):
    """One pass over a site's pages in a new browser context."""

    choice: ConsentChoice
    exchanges: list[Exchange]
    cookies: list[Cookie]
    storage: list[StoredKey]
    fingerprints: list[Fingerprint]
    flash: list[str]


class SiteFindings(Struct):
    url: str  # of the home page, after redirects
    title: str = ""
    pages: dict[str, str] = {}  # selected URL -> error message, or an empty string
    banner: str = ""
    visits: list[Visit] = []  # No entry for a choice that the banner did not accept.
