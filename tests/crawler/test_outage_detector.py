import asyncio

import pytest

from crawler.http.outage_detector import OutageDetector


@pytest.mark.parametrize(
    ("watched_urls", "failed_url", "expected_probes"),
    [
        ([], "https://one.test/page", []),
        (["https://one.test/", "https://two.test/"], "https://two.test/page", ["https://two.test/"]),
        (["https://one.test/", "https://two.test/"], "https://other.test/page", ["https://one.test/"]),
    ],
)
def test_wait_if_outage_probes_site_of_failed_origin(watched_urls, failed_url, expected_probes):
    async def record_probe(url):
        probes.append(url)
        return True

    probes, detector = [], OutageDetector(record_probe)
    for url in watched_urls:
        detector.watch_site(url)

    assert asyncio.run(detector.wait_if_outage(failed_url, 0)) is False
    assert probes == expected_probes
