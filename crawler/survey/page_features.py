"""Detects the page features that are visible without a browser."""

from crawler.domains import get_registrable_domain
from crawler.records import DetectionType, Document, LinkFlags, Technology
from crawler.serialization import unpack_details
from crawler.urls import HTTP_SCHEMES, get_hostname

THIRD_PARTY = "third-party"
NON_LOADING_ELEMENT = "meta"  # Its images are previews for other sites, and the page does not load them.
BEACONS = {"pixel": "Web bug", "pixel-query": "Web bug with a query", "image-query": "Possible web bug"}
TECHNOLOGIES = {
    "javascript": "JavaScript",
    "form": "Form",
    "frame": "Frame",
    "flash": "Flash",
    "activex": "ActiveX",
    "applet": "Java applet",
    "vbscript": "VBScript",
}
PAGE_FEATURES = {**BEACONS, THIRD_PARTY: "Third party", **TECHNOLOGIES}
TECHNOLOGY_BITS = {name: Technology[name.upper()].value for name in TECHNOLOGIES}


def get_url_domain(url: str) -> str:
    return get_registrable_domain(get_hostname(url))


def detect_page_features(url: str, document: Document) -> set[str]:
    features = {name for name, bit in TECHNOLOGY_BITS.items() if document.technologies & bit}
    features.update(detection.detail for detection in document.detections if detection.topic is DetectionType.BEACON)
    links = zip(document.links, document.link_flags, unpack_details(document.details).elements, strict=True)
    loaded = (link for link, flags, element in links if flags & LinkFlags.EMBED and element != NON_LOADING_ELEMENT)
    if any(link.startswith(HTTP_SCHEMES) and get_url_domain(link) != get_url_domain(url) for link in loaded):
        features.add(THIRD_PARTY)
    return features
