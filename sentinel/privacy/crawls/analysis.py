"""Computation of the traits and third parties of a crawl's pages."""

from typing import Any

from django.db import connection
from django.db.models import Count, F, Q, QuerySet

from crawler.records import DetectionType
from crawler.survey.page_features import BEACONS, TECHNOLOGY_BITS, THIRD_PARTY
from sentinel.crawls.models import Crawl, Page, PageDetection
from sentinel.crawls.store.graph import LinkGraph
from sentinel.crawls.store.listings import Transaction
from sentinel.privacy.crawls.third_parties import store_third_parties
from sentinel.privacy.models import CrawlPrivacyStats, PageTrait, ThirdPartyLoad


def analyze_privacy(crawl: Crawl, graph: LinkGraph, transaction: Transaction) -> None:
    store_third_parties(crawl, graph, transaction)
    pages = Page.objects.of(crawl)
    combinations = pages.values_list("technologies").annotate(Count("pk"), shells=Count("pk", filter=Q(app_shell=True)))
    page_count, app_shell_count, used_bits = 0, 0, 0
    for technologies, count, shell_count in combinations:
        page_count, app_shell_count, used_bits = (
            page_count + count,
            app_shell_count + shell_count,
            used_bits | technologies,
        )
    beacons = PageDetection.objects.filter(crawl=crawl, topic=DetectionType.BEACON)
    sources: dict[str, QuerySet[Any, Any]] = {
        **{kind: beacons.filter(detail=kind).values("source").distinct() for kind in BEACONS},
        THIRD_PARTY: ThirdPartyLoad.objects.filter(crawl=crawl).values("source").distinct(),
        **{
            name: pages.alias(has=F("technologies").bitand(bit)).filter(has=bit).values("pk")
            for name, bit in TECHNOLOGY_BITS.items()
            if used_bits & bit
        },
    }
    with transaction():
        PageTrait.objects.filter(crawl=crawl).delete()
        traits = {trait: _store_trait(crawl, trait, ids) for trait, ids in sources.items()}
        CrawlPrivacyStats.objects.update_or_create(
            crawl=crawl, defaults={"pages": page_count, "app_shells": app_shell_count, "traits": traits}
        )


def _store_trait(crawl: Crawl, trait: str, ids: QuerySet[Any, Any]) -> int:
    """Store `trait` for the pages in `ids` and return the row count. Runs in SQL, since every page may match."""
    select, parameters = ids.query.sql_with_params()
    insert = f"INSERT INTO {PageTrait._meta.db_table} (crawl_id, trait, source_id)"
    with connection.cursor() as cursor:
        cursor.execute(f"{insert} SELECT %s, %s, found.* FROM ({select}) AS found", [crawl.pk, trait, *parameters])
        return int(cursor.rowcount)
