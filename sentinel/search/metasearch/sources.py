"""Storage, import and export of search sources. Files are TOML with one `[[source]]` table per source."""

import json
import re
import tomllib
from collections.abc import Iterable
from io import BytesIO, TextIOWrapper
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from crawler.exceptions import InvalidOptionsError
from sentinel.search.metasearch.source_schema import SourceDefinition
from sentinel.search.models import Source

MAX_SOURCES = 200
MAX_FILE_BYTES = 1024 * 1024
_FENCE = re.compile(r"^```.*", re.MULTILINE)


def get_definition(source: Source) -> SourceDefinition:
    return SourceDefinition.from_dict(source.definition)


def get_user_sources(owner: Any) -> QuerySet[Source]:
    return Source.objects.filter(owner=owner)


@transaction.atomic
def save_source(owner: Any, definition: SourceDefinition, source: Source | None = None) -> Source:
    """Create a source, or update `source` if given. Raise InvalidOptionsError for a duplicate name or too many."""
    source = source or Source(owner=owner)
    others = get_user_sources(owner).exclude(pk=source.pk)
    if others.filter(name=definition.name).exists():
        raise InvalidOptionsError({"name": "You have a source of this name already."})
    if others.count() >= MAX_SOURCES:
        raise InvalidOptionsError({"name": f"You can have up to {MAX_SOURCES} sources."})
    source.name, source.definition = definition.name, definition.to_dict()
    source.save()
    return source


@transaction.atomic
def import_sources(owner: Any, content: bytes) -> list[Source]:
    """Import the TOML `content` atomically, adding a numeric suffix to conflicting names.

    Raise ValueError if the content is invalid.
    """
    try:
        return [get_or_create_source(owner, definition) for definition in _parse_sources_file(content)]
    except InvalidOptionsError as error:
        raise ValueError(" ".join(error.option_errors.values())) from None


def get_or_create_source(owner: Any, definition: SourceDefinition) -> Source:
    """Return the source equal to `definition`, creating it if needed. Existing sources are never replaced."""
    existing = {source.name: source for source in get_user_sources(owner)}
    candidate, suffix = definition, 1
    while (source := existing.get(candidate.name)) and get_definition(source) != candidate:
        suffix += 1
        candidate = SourceDefinition.from_dict(definition.to_dict() | {"name": f"{definition.name[:90]} ({suffix})"})
    return source or save_source(owner, candidate)


def export_sources(sources: Iterable[Source]) -> str:
    # JSON strings and string arrays are also valid TOML.
    tables = (
        "".join(f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in values.items())
        for values in (get_definition(source).to_dict() for source in sources)
    )
    return "\n".join(f"[[source]]\n{table}" for table in tables)


def _parse_sources_file(content: bytes) -> list[SourceDefinition]:
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(f"The file is larger than the limit of {MAX_FILE_BYTES:,} bytes.")
    try:
        text = TextIOWrapper(BytesIO(content), "utf-8-sig").read()
        document = tomllib.loads(_FENCE.sub("", text).replace("\u00a0", " "))  # Accept text pasted from a web page.
    except UnicodeDecodeError:
        raise ValueError("The file is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"The file is not valid TOML: {error}") from None
    tables = document.pop("source", [])
    tables = [tables] if isinstance(tables, dict) else tables
    if document or not tables or not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise ValueError("Begin each source with a line that says [[source]].")
    definitions = []
    for position, table in enumerate(tables, 1):
        try:
            definitions.append(SourceDefinition.parse({name.lower(): value for name, value in table.items()}))
        except InvalidOptionsError as error:
            raise ValueError(f"Source {position}: {error}") from None
    return definitions
