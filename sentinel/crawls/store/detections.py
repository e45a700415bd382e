"""Marks the e-mail addresses and keyword matches that the lists of pages leave out."""

import numpy as np

from crawler.records import DetectionType, PageRole
from sentinel.crawls.models import Crawl, PageDetection, get_url_index
from sentinel.crawls.store import bulk
from sentinel.crawls.store.graph import LinkGraph
from sentinel.crawls.store.listings import Transaction
from sentinel.crawls.store.redundancy import find_redundant_findings


def mark_redundant_detections(crawl: Crawl, graph: LinkGraph, transaction: Transaction) -> None:
    for topic in (DetectionType.EMAIL, DetectionType.MATCH):
        detections = PageDetection.objects.filter(crawl=crawl, topic=topic).order_by("source_id")
        numbers: dict[str, int] = {}
        rows = [
            (id, get_url_index(source_id), numbers.setdefault(value, len(numbers)), is_redundant)
            for id, source_id, value, is_redundant in detections.values_list("id", "source", "value", "is_redundant")
        ]
        ids, sources, findings, stored = np.array(rows, np.int64).reshape(-1, 4).T
        if topic is DetectionType.MATCH:
            expected = find_redundant_findings(graph, sources, np.zeros_like(findings))
            expected |= graph.has_role(PageRole.UTILITY)[sources]
        else:
            expected = find_redundant_findings(graph, sources, findings)
        changed = np.flatnonzero(expected != stored)
        for batch in bulk.iter_batches(zip(ids[changed].tolist(), expected[changed].tolist(), strict=True), 20_000):
            with transaction():
                bulk.update_rows(PageDetection, ("is_redundant",), batch)
