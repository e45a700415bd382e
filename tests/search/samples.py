from sentinel.search.metasearch.source_schema import SourceDefinition
from sentinel.search.metasearch.sources import save_source
from sentinel.search.models import MetaSearch


def route_samples(owner, crawl):
    source = save_source(owner, SourceDefinition("SECRET source", crawl.url + "?q={query}"))
    search = MetaSearch.objects.create(
        owner=owner, query="SECRET", definitions=[source.definition], result_pages=1, fetch=0, finished=True
    )
    return {"source_id": source.pk, "search_id": search.pk}
