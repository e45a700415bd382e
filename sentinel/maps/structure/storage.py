"""Stores each crawl's structure as one database row."""

from dataclasses import fields

import msgspec
import numpy as np

from crawler.records import PageRole
from sentinel.crawls.models import Crawl
from sentinel.crawls.store.graph import PAGE_ROLES, load_graph
from sentinel.maps.models import StoredStructure
from sentinel.maps.structure.builder import Layer, Structure, build_structure
from sentinel.maps.structure.titles import Boilerplate

_STORED_KEYS = {"url_count": "urls", "directory_parents": "folder_parents"}  # Other fields are stored by name.


def pack_structure(structure: Structure) -> bytes:
    values = {_STORED_KEYS.get(field.name, field.name): getattr(structure, field.name) for field in fields(structure)}
    arrays = {name: (value.dtype.str, value.data) for name, value in values.items() if isinstance(value, np.ndarray)}
    return msgspec.msgpack.encode(({name: value for name, value in values.items() if name not in arrays}, arrays))


def unpack_structure(packed: bytes | memoryview) -> Structure:
    values, arrays = msgspec.msgpack.decode(packed)
    values |= {name: np.frombuffer(content, dtype) for name, (dtype, content) in arrays.items()}
    for name, key in _STORED_KEYS.items():
        values[name] = values.pop(key)
    if "roles" not in values:  # An earlier release stored it, and drew every working HTML URL as a page.
        values["roles"] = np.where(values["layers"] == Layer.PAGES, PAGE_ROLES.index(PageRole.CONTENT), 0)
        values["reasons"] = np.zeros(len(values["layers"]), np.uint8)
        values["url_ranks"] = np.arange(values["url_count"], dtype=np.int32)
    return Structure(**values | {"boilerplate": Boilerplate(**values["boilerplate"])})


def refresh_structure(crawl_id: int) -> None:
    """Recompute the structure of a running crawl. Never overwrite that of a later revision."""
    crawl = Crawl.objects.filter(pk=crawl_id).first()
    if crawl is None or crawl.root is None:
        return
    values = {
        "revision": crawl.revision,
        "final": False,
        "packed": pack_structure(build_structure(crawl, load_graph(crawl))),
    }
    if not StoredStructure.objects.filter(crawl=crawl, revision__lt=crawl.revision).update(**values):
        StoredStructure.objects.bulk_create([StoredStructure(crawl=crawl, **values)], ignore_conflicts=True)
