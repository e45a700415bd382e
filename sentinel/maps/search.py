"""The map's search box."""

from django.db.models import Q

from sentinel.crawls.models import Url, get_url_index
from sentinel.maps import hookspecs
from sentinel.maps.edited_site import EditedSite
from sentinel.maps.structure.builder import Layer


def search_nodes(site: EditedSite, query: str, limit: int) -> list[int]:
    """Return up to `limit` node indexes: by edited label, then by title or URL, then as other apps find them.

    Raise ValueError if `query` is invalid and matches no label, title or URL.
    """
    if not (query := query.strip()):
        return []
    folded_query = query.casefold()
    labels = {
        key: edit.label for key, edit in site.edits.nodes.items() if folded_query in (edit.label or "").casefold()
    }
    indexes_by_key = site.tree.names.resolve_keys(labels)
    labeled = [indexes_by_key[key] for key in sorted(indexes_by_key, key=lambda key: (len(labels[key] or ""), key))]

    candidate_count = limit + len(site.graph.changes.deleted)
    urls = Url.objects.of(site.crawl).filter(Q(title__icontains=query) | Q(url__icontains=query)).order_by("id")
    rows = sorted(
        urls.values_list("id", "title", "url")[: max(candidate_count, 200)],
        key=lambda row: (row[2] != query, folded_query not in row[1].casefold(), len(row[1] or row[2])),
    )
    url_indexes = [get_url_index(row[0]) for row in rows]
    for search in hookspecs.search_pages:
        try:
            url_indexes += search(site.crawl, query, candidate_count)
        except ValueError:
            if not url_indexes and not labeled:
                raise
    known_urls = [index for index in url_indexes if index < site.structure.url_count]
    # A page precedes its variants, which have the same title, unless the query is the variant's URL.
    exact = {get_url_index(row[0]) for row in rows if row[2] == query}
    known_urls.sort(key=lambda index: site.structure.layers[index] == Layer.SECONDARY and index not in exact)
    deleted = set(site.tree.deleted)
    known_urls = [index for index in known_urls if site.structure.layers[index] != Layer.SAMPLED or index in exact]
    return [index for index in dict.fromkeys(labeled + known_urls) if index not in deleted][:limit]
