import pytest
from django.contrib.auth.models import AnonymousUser, User
from django.core.exceptions import PermissionDenied
from django.http import Http404

from sentinel.accounts.principal import Principal
from sentinel.crawls import services
from sentinel.crawls.api.serializers import NewCrawlSerializer
from sentinel.crawls.models import State
from sentinel.crawls.permissions import get_readable_crawl, get_visible_crawls


@pytest.fixture
def queued_crawl(db, mock_server, administrator):
    return services.create_crawl(administrator, mock_server({}).url, {})


def test_apply_crawl_action_owner_pauses_crawl(queued_crawl):
    assert services.apply_crawl_action(Principal(queued_crawl.owner), queued_crawl.pk, "pause").state == State.PAUSED


def test_apply_crawl_action_other_user_raises_not_found(queued_crawl):
    with pytest.raises(Http404):
        services.apply_crawl_action(Principal(User.objects.create_user("member")), queued_crawl.pk, "pause")


def test_principal_with_shared_crawl_has_read_access_only(queued_crawl):
    guest = Principal(AnonymousUser(), frozenset({queued_crawl.pk}))

    assert get_readable_crawl(guest, queued_crawl.pk) == queued_crawl
    assert not get_visible_crawls(guest).exists()
    with pytest.raises(Http404):
        services.apply_crawl_action(guest, queued_crawl.pk, "stop")


def test_start_crawl_anonymous_principal_is_denied(queued_crawl):
    with pytest.raises(PermissionDenied):
        services.start_crawl(Principal(AnonymousUser()), queued_crawl.url, {})


def test_new_crawl_serializer_invalid_values_reports_each_field():
    serializer = NewCrawlSerializer(data={"url": "ftp://example.com", "depth": -1, "rate": "fast"})

    assert not serializer.is_valid()
    assert set(serializer.errors) == {"url", "depth", "rate"}


def test_new_crawl_serializer_text_values_are_converted():
    serializer = NewCrawlSerializer(data={"url": "example.com", "max-urls": "1,000", "depth": ""})

    assert serializer.is_valid()
    assert serializer.validated_data == {"url": "example.com", "max_urls": 1000}
