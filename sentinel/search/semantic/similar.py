"""Lookup of semantically similar pages."""

import numpy as np

from sentinel.crawls.models import Url, make_url_id
from sentinel.crawls.models.urls import get_crawl_id
from sentinel.search.index.page_stats import get_original_mask, get_page_stats
from sentinel.search.models import Index
from sentinel.search.semantic.vectors import VectorIndex, load_current_passages

_MAX_SIMILAR_PAGES = 6
_MIN_COSINE = 0.4


def find_similar_pages(url: Url) -> list[Url]:
    """Return the pages most similar to `url`, excluding duplicates. Empty if the crawl has no embeddings."""
    crawl_id = get_crawl_id(url.pk)
    if (index := Index.objects.filter(crawl_id=crawl_id, crawl__search_embedding__done__gt=0).first()) is None:
        return []
    page_stats = get_page_stats(index)
    if url.index >= len(page_stats):
        return []
    passages, original = load_current_passages(crawl_id, page_stats), page_stats["original"][url.index]
    if not len(page_vectors := passages["vector"][page_stats["original"][passages["number"]] == original]):
        return []
    centroid = page_vectors.mean(axis=0, dtype=np.float32)
    cosines = VectorIndex(
        passages, centroid / np.linalg.norm(centroid), page_stats
    ).page_similarities * get_original_mask(page_stats)
    cosines[original] = 0
    closest = np.argsort(-cosines, kind="stable")[:_MAX_SIMILAR_PAGES].tolist()
    ids = [make_url_id(crawl_id, url_index) for url_index in closest if cosines[url_index] >= _MIN_COSINE]
    return sorted(Url.objects.filter(pk__in=ids), key=lambda page: ids.index(page.pk))
