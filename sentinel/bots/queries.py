"""Queries for the bot reports."""

from django.db.models import Case, F, Max, OuterRef, QuerySet, Subquery, When
from django.db.models.functions import Coalesce

from sentinel.bots.formatting import ACCESS_SCORE_THRESHOLD
from sentinel.bots.models import Analysis, AnalysisState, Hits, Score, Traffic, UncrawledNotFound
from sentinel.crawls.models import Crawl, ListedUrl, Listing, Url
from sentinel.crawls.models.urls import get_crawl_id
from sentinel.repairs.suggestions.records import HIGH_CONFIDENCE
from sentinel.reports.lists.listed_links import get_listed_urls


def get_ranked_scores(analysis: Analysis) -> QuerySet[Score]:
    excess_access_score = Case(When(access__gt=ACCESS_SCORE_THRESHOLD, then=F("access")), default=0.0)
    scores = analysis.scores.all() if analysis.state == AnalysisState.FINISHED else analysis.scores.none()
    return scores.order_by("-content", "-forbidden", excess_access_score.desc(), "-crawled", "agent")


def get_traffic(crawl: Crawl) -> Traffic | None:
    """Return the ready join of `crawl`. It is cached on `crawl`, as each page needs it several times."""
    if "_traffic" not in vars(crawl):
        vars(crawl)["_traffic"] = Traffic.objects.filter(crawl=crawl, ready=True).first()
    traffic: Traffic | None = vars(crawl)["_traffic"]
    return traffic


def get_crawl_hits(crawl: Crawl) -> QuerySet[Hits]:
    return Hits.objects.of(crawl) if get_traffic(crawl) else Hits.objects.none()


def get_url_hits(url: Url) -> Hits | None:
    hits = Hits.objects.filter(pk=url.pk).first()
    return hits if hits and Traffic.objects.filter(crawl=get_crawl_id(url.pk), ready=True).exists() else None


def get_broken_urls_by_hits(crawl: Crawl) -> QuerySet[ListedUrl]:
    broken_urls = get_listed_urls(Listing.BROKEN, crawl) if get_traffic(crawl) else ListedUrl.objects.none()
    people = Subquery(Hits.objects.filter(pk=OuterRef("url_id")).values("people"))
    return broken_urls.annotate(hits=Coalesce(people, 0)).order_by("-hits", "-impact_score")


def get_current_joins(analysis: Analysis) -> QuerySet[Traffic]:
    """Return the join with the newest crawl for each site of `analysis`."""
    joins = analysis.joins.filter(crawl__deleted=False)
    return joins.filter(crawl__in=joins.values("site").annotate(newest=Max("crawl")).values("newest"))


def get_not_found_urls(analysis: Analysis) -> QuerySet[UncrawledNotFound]:
    return UncrawledNotFound.objects.filter(traffic__in=get_current_joins(analysis).filter(ready=True)).order_by(
        "-hits"
    )


def get_redirectable_urls(analysis: Analysis) -> QuerySet[UncrawledNotFound]:
    return get_not_found_urls(analysis).filter(confidence__gte=HIGH_CONFIDENCE).order_by()
