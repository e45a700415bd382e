"""Identification of third parties, from third-party-web (MIT, © Patrick Hulce) and a list of session recorders."""

import json
import re
from functools import cache, lru_cache
from typing import NamedTuple

from django.conf import settings

from crawler.domains import get_registrable_domain
from crawler.urls import get_hostname, get_path_and_query

RECORDING, UNKNOWN = "session-recording", "unknown"
CATEGORIES = {
    "ad": "Advertising",
    "analytics": "Analytics",
    RECORDING: "Session recording",
    "social": "Social",
    "marketing": "Marketing",
    "tag-manager": "Tag manager",
    "consent-provider": "Consent",
    "customer-success": "Customer support",
    "video": "Video",
    "content": "Content",
    "cdn": "Libraries and fonts",
    "hosting": "Hosting",
    "utility": "Utility",
    "other": "Other",
    UNKNOWN: "Unknown",
}
TRACKING = ("ad", "analytics", RECORDING, "social", "marketing", "tag-manager")

# Session replay services, by their names in third-party-web.
_KNOWN_RECORDERS = frozenset(
    {"Clarity", "Clicktale", "ContentSquare", "Crazy Egg", "Decibel Insight", "FullStory", "Hotjar", "Inspectlet"}
    | {"Lucky Orange", "Mouseflow", "Quantum Metric", "SessionCam", "Smartlook", "User Replay"}
)
_EXTRA_RECORDERS = {
    "LogRocket": ("logrocket.com", "logrocket.io", "lr-ingest.io", "lr-ingest.com", "lr-in.com", "lr-in-prod.com"),
    "Glassbox": ("glassboxdigital.io", "glassboxcdn.com", "gbqofs.com"),
    "OpenReplay": ("openreplay.com",),
    "Smartlook": ("smartlook.cloud",),
}
# Self-hosted recorders and services with optional recording are identified by script path.
_RECORDER_FILES = {
    "rrweb": re.compile(r"/rrweb(-record|-all)?(@[^/]*/.*)?(\.umd)?(\.min)?\.c?js$"),
    "PostHog replay": re.compile(r"/static/(posthog-|lazy-)recorder\.js$"),
    "Yandex Webvisor": re.compile(r"^/webvisor/\d"),
    "Matomo session recording": re.compile(r"/HeatmapSessionRecording/"),
}


class PartyIdentity(NamedTuple):
    domain: str
    service: str
    owner: str
    category: str


def identify_party(url: str) -> PartyIdentity:
    identity = _lookup_host(get_hostname(url))
    path = get_path_and_query(url).partition("?")[0][:500]
    recorder = next((name for name, file in _RECORDER_FILES.items() if file.search(path)), None)
    return identity._replace(service=recorder, category=RECORDING) if recorder else identity


@lru_cache(maxsize=16384)
def _lookup_host(host: str) -> PartyIdentity:
    labels = host.rstrip(".").split(".")
    patterns = (host, *("*." + ".".join(labels[start:]) for start in range(len(labels))))
    known = next(filter(None, map(_load_entities().get, patterns)), ("", "", UNKNOWN))
    return PartyIdentity(get_registrable_domain(host)[-253:], *known)  # The DNS length limit; the column is indexed.


@cache
def _load_entities() -> dict[str, tuple[str, str, str]]:
    known: dict[str, tuple[str, str, str]] = {}
    for entity in json.loads((settings.ASSETS / "static/dist/third-party-web/entities.json").read_bytes()):
        name = entity["name"]
        category = RECORDING if name in _KNOWN_RECORDERS else entity["category"]
        known |= dict.fromkeys(entity["domains"], (name, entity.get("company", name), category))
    for name, domains in _EXTRA_RECORDERS.items():
        known |= {f"*.{domain}": (name, name, RECORDING) for domain in domains}
    return known
