from typing import Any

from crawler.records import DetectionType
from crawler.survey.page_features import BEACONS, TECHNOLOGIES, TECHNOLOGY_BITS
from sentinel.crawls.models import Page, PageDetection, Url
from sentinel.crawls.models.urls import get_crawl_id
from sentinel.privacy.models import ThirdParty, ThirdPartyLoad

_MAX_LISTED = 20


def get_page_findings(url: Url) -> dict[str, Any] | None:
    """Return the context of "privacy/page.html" for `url`, or None if it has no findings."""
    crawl_id, bits = get_crawl_id(url.pk), Page.objects.filter(pk=url.pk).values_list("technologies", flat=True).first()
    if bits is None:
        return None
    detections = PageDetection.objects.filter(crawl=crawl_id, source=url)
    parties = ThirdParty.objects.filter(crawl=crawl_id)
    loads = ThirdPartyLoad.objects.filter(crawl=crawl_id, party__in=parties.values("pk"), source=url)
    findings = {
        "technologies": [TECHNOLOGIES[name] for name, bit in TECHNOLOGY_BITS.items() if bits & bit],
        "beacons": [
            (BEACONS[detection.detail], detection.value)
            for detection in detections.filter(topic=DetectionType.BEACON)[:_MAX_LISTED]
        ],
        "class_ids": [detection.value for detection in detections.filter(topic=DetectionType.ACTIVEX)[:_MAX_LISTED]],
        "parties": sorted({load.party.service or load.party.domain for load in loads.select_related("party")[:200]}),
    }
    return findings if any(findings.values()) else None
