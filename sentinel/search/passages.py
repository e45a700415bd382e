"""Loading of page text for search."""

from collections.abc import Sequence

from django.db import connection

from crawler.query import Passage
from crawler.serialization import unpack_text
from sentinel.crawls.models import Content, Url


def read_passages(ids: Sequence[int]) -> dict[int, Passage]:
    """Return passages by URL id. `ids` should contain at most a few hundred ids."""
    if not ids:
        return {}
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT page.id, page.url, page.title, content.text FROM {Url._meta.db_table} page "
            f"JOIN {Content._meta.db_table} content ON content.id = page.id "
            f"WHERE page.id IN ({', '.join(['%s'] * len(ids))}) ORDER BY page.id",
            ids,
        )
        return {id: Passage(url, title, unpack_text(text)) for id, url, title, text in cursor.fetchall()}
