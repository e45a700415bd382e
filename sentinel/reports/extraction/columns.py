"""A column of `pages` for each saved extractor."""

from functools import partial

from django.db.models import BooleanField, ExpressionWrapper, Q, Subquery

from sentinel.crawls.models import Crawl
from sentinel.reports.definition import CellType, Column
from sentinel.reports.derived import EXTRACTED_VALUES
from sentinel.reports.models import Derivation, PageValue, SavedExtractor
from sentinel.reports.value_columns import ColumnSet, filter_page_values, make_value_join

FAILURE_KIND = "failure"


def build_extraction_columns(crawl: Crawl, *, wait: bool) -> ColumnSet:
    if not (extractors := list(SavedExtractor.objects.of(crawl))):
        return ColumnSet()
    from crawler.extraction import ExtractorKind  # Lazy: it imports lxml.

    derivation = EXTRACTED_VALUES.derive_or_enqueue(crawl, wait=wait)
    column_set = ColumnSet(notices=describe_failures(derivation), is_pending=derivation is None)
    for extractor in extractors:
        values, path = filter_page_values(derivation, str(extractor.pk)), f"extracted_{extractor.pk}"
        make_join = partial(make_value_join, derivation, str(extractor.pk))
        if ExtractorKind(extractor.kind).is_search:
            flags = values.annotate(is_match=ExpressionWrapper(Q(number__gt=0), BooleanField()))
            column_set.annotations[path] = Subquery(flags.values("is_match"))
            column = Column(
                extractor.name, extractor.name, CellType.FLAG, path=path, join=make_join(**{path: "number"})
            )
        else:
            number_path = f"{path}_number"
            column_set.annotations |= {
                path: Subquery(values.values("text")),
                number_path: Subquery(values.values("number")),
            }
            column = Column(
                extractor.name,
                extractor.name,
                path=path,
                number_path=number_path,
                sort_paths=(number_path, path),
                join=make_join(**{path: "text", number_path: "number"}),
            )
        column_set.columns.append(column)
    return column_set


def describe_failures(derivation: Derivation | None) -> list[str]:
    if derivation is None or FAILURE_KIND not in derivation.counts:
        return []
    failures = PageValue.objects.filter(derivation=derivation, kind=FAILURE_KIND).order_by("page")
    url, message = failures.values_list("page__url", "text")[0]
    return [f"Extraction is incomplete, so blank values are unknown. It failed on {url}: {message}"]
