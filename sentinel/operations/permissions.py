"""Stops jobs that depend on permissions that their owner has lost."""

from django.contrib.auth.models import User

from sentinel.crawls import services as crawl_services
from sentinel.crawls.models import Crawl
from sentinel.operations.services import get_unfinished_crawls
from sentinel.privacy.studies import CENSUS, SURVEY


def revoke_lost_permissions(user: User) -> None:
    for crawl in get_unfinished_crawls().filter(owner=user):
        if crawl.trusted and not user.is_staff:
            crawl_services.stop_crawl(crawl)
        elif not user.is_active:
            crawl_services.pause_crawl(crawl)
    for study in (CENSUS, SURVEY):
        for job in study.get_queryset().filter(owner=user):
            if (job.trusted and not user.is_staff) or not user.is_active:
                study.services.stop_study(job)
    if not user.is_staff:  # Otherwise a resumed census, a recheck or a thumbnail could reach the private network.
        for rows in (Crawl.objects.all(), CENSUS.get_queryset(), SURVEY.get_queryset()):
            for pk, options in rows.filter(owner=user, trusted=True).values_list("pk", "options"):
                rows.filter(pk=pk).update(trusted=False, options=options | {"allow_network": []})
