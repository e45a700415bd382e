"""A crawl's results as plain values, with the site's origin removed."""

from sentinel.crawls.models import ListedLink, PageDetection, Url
from sentinel.crawls.store.links import iter_outlinks


def _strip_origin(crawl, url):
    origin = "/".join(crawl.url.split("/")[:3])
    return url.removeprefix(origin) if url.startswith(origin + "/") else url


def get_urls_by_path(crawl):
    return {_strip_origin(crawl, row.url): row for row in Url.objects.of(crawl)}


def get_paths_by_verdict(crawl, verdict):
    return {path for path, row in get_urls_by_path(crawl).items() if row.verdict == verdict}


def get_listed_links(crawl, listing):
    """Return the source and the final target of each link in `listing`."""
    rows = ListedLink.objects.filter(crawl=crawl, listing=listing).values_list("source__url", "final__url", "fragment")
    return {
        (_strip_origin(crawl, source), _strip_origin(crawl, final) + (f"#{name}" if name else ""))
        for source, final, name in rows
    }


def get_detections(crawl, topic):
    return list(PageDetection.objects.filter(crawl=crawl, topic=topic))


def get_all_links(crawl):
    return iter_outlinks(crawl, range(Url.objects.of(crawl).count()))


def snapshot_crawl(crawl):
    """Return the results of `crawl` that must not depend on the crawl order."""
    rows = get_urls_by_path(crawl)
    paths = {row.index: path for path, row in rows.items()}
    url_fields = {path: (row.verdict, row.reason, row.depth, row.title, row.inlinks) for path, row in rows.items()}
    links = {(paths[link.source], paths[link.target], link.text) for link in get_all_links(crawl)}
    emails = sorted((detection.value, detection.source.url) for detection in get_detections(crawl, "email"))
    return url_fields, links, get_listed_links(crawl, "broken"), get_listed_links(crawl, "anchor"), emails
