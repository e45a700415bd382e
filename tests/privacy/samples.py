from sentinel.crawls.models import make_url_id
from sentinel.privacy.models import Census, Survey, Thumbnail


def route_samples(owner, crawl):
    census = Census.objects.create(owner=owner, name="SECRET census", state="stopped", listed=2)
    site = census.sites.create(list_index=1, input_url="secret.invalid", url="https://secret.invalid/SECRET", key=1)
    survey = Survey.objects.create(owner=owner, name="SECRET survey", state="stopped", per_domain=1)
    Thumbnail.objects.create(pk=make_url_id(crawl.pk, 0), crawl=crawl, priority=1, state="finished", image=b"\xff\xd8")
    lists = {"census-list:name": "cookies", "census-site-list:name": "cookies", "survey-list:name": "domains"}
    return {"census_id": census.pk, "site_id": site.pk, "survey_id": survey.pk, "number": 0, **lists}
