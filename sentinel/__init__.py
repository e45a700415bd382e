"""The Django project around the crawl engine, and its Python API."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import networkx as nx


def load_site_graph(crawl_id: int | str, *, edited: bool = False) -> "nx.DiGraph[str]":
    """Return the site graph of the crawl `crawl_id` in SENTINEL_HOME, as a frozen `networkx.DiGraph`.

    Nodes are URLs with the fields of the `urls` report as attributes, and edges are links. `edited` applies the map's
    edits. Raise LookupError if there is no such crawl.
    """
    from concurrent.futures import ThreadPoolExecutor

    # Django rejects queries in a thread with a running event loop, such as a notebook's main thread.
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(_load_url_graph, int(crawl_id), edited).result()


def _load_url_graph(crawl_id: int, edited: bool) -> "nx.DiGraph[str]":
    import django
    from django.apps import apps

    if not apps.ready:
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "sentinel.settings")
        django.setup()
    from django.conf import settings
    from django.db import connection

    from sentinel.core.db import migrate_if_needed
    from sentinel.crawls.models import Crawl
    from sentinel.crawls.roles.refresh import refresh_outdated_roles
    from sentinel.maps.url_graph import build_url_graph

    try:
        migrate_if_needed()
        if (crawl := Crawl.objects.filter(pk=crawl_id).first()) is None:
            raise LookupError(f"There is no crawl with id {crawl_id} in the data directory {settings.HOME}.")
        return build_url_graph(refresh_outdated_roles(crawl, wait=True), edited=edited)
    finally:
        connection.close()
