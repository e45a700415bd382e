import random
from datetime import datetime, time, timedelta

import pytest
from django.utils import timezone

from crawler.exceptions import InvalidOptionsError
from crawler.records import CrawlControl
from sentinel.crawls import tasks as crawl_tasks
from sentinel.crawls.models import Crawl, Url
from sentinel.crawls.services import create_crawl
from sentinel.operations import limits, services, tasks
from sentinel.operations.forms import BlockForm
from sentinel.operations.models import BlockedHost, Limits, RateSchedule
from sentinel.privacy.studies import SURVEY
from tests.support.mock_server import build_html

URL = "127.0.0.1:9"


def get_control(crawl):
    limits.update_crawl_control(crawl, control := CrawlControl())
    return control


@pytest.mark.parametrize(
    "options", [{"rate": 0}, {"rate": 11}, {"max_urls": 100_001}, {"concurrency": 21}, {"allow_network": "127.0.0.0/8"}]
)
def test_limits_apply_only_to_members(member, administrator, options):
    with pytest.raises(InvalidOptionsError) as rejection:
        create_crawl(member, URL, options)
    assert rejection.value.option_errors.keys() == options.keys()
    assert create_crawl(administrator, URL, options)


def test_default_options_are_clamped_to_limits(member):
    Limits.objects.create(user_rate=0.5, user_urls=50, user_concurrency=1)
    options = create_crawl(member, URL, {}).public_options
    assert options.rate == 0.5
    assert options.max_urls == 50
    assert options.concurrency == 1


def test_unfinished_crawl_limit_rejects_new_crawl(member):
    Limits.objects.create(user_crawls=1)
    create_crawl(member, URL, {"rate": 10})
    with pytest.raises(InvalidOptionsError, match="unfinished"):
        create_crawl(member, URL, {})


def test_survey_counts_as_unfinished_until_pause_all(member, client):
    Limits.objects.create(user_crawls=1)
    survey = SURVEY.services.create_study(member, {"sites": URL})
    client.force_login(member)
    assert "unfinished crawls, censuses and surveys" in client.post("/privacy/surveys/", {"sites": URL}).text
    services.apply_action_to_all("pause")
    survey.refresh_from_db()
    assert survey.state == "stopped"
    assert create_crawl(member, URL, {})


def test_member_crawl_of_private_address_fails(member, mock_server, run_crawl):
    site = mock_server({"/": build_html()})
    crawl = run_crawl(site.url, owner=member, rate=10)
    assert crawl.state == "failed"
    assert "private address" in crawl.error_message
    assert site.requests == []


def test_control_uses_lowest_limit(administrator, member):
    staff_crawl, member_crawl = create_crawl(administrator, URL, {"rate": 0}), create_crawl(member, URL, {"rate": 10})
    assert get_control(staff_crawl).rate == 0
    assert get_control(staff_crawl).bytes_per_second is None
    Limits.objects.create(user_rate=4, download_cap=3)
    assert get_control(member_crawl).rate == 4
    assert get_control(member_crawl).bytes_per_second == 3_000_000
    services.set_rate_override(member_crawl, 50)
    assert get_control(member_crawl).rate == 50
    RateSchedule.objects.create(days="all", start="00:00", end="00:00", rate=2, download_cap=1)
    assert [(control.rate, control.bytes_per_second) for control in map(get_control, (staff_crawl, member_crawl))] == [
        (2, 1_000_000)
    ] * 2


def test_rate_schedule_uses_configured_time_zone(administrator, settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    now = timezone.localtime()
    RateSchedule.objects.create(days="all", start=now.time(), end=(now + timedelta(hours=1)).time(), rate=2)
    assert len(limits.get_active_schedules()) == 1
    settings.TIME_ZONE = "UTC"
    assert limits.get_active_schedules() == []


def test_rate_schedule_covers_range_from_start_day():
    rng, monday = random.Random(6), datetime(2024, 1, 1)
    for _ in range(200):
        start, length = rng.randrange(24), rng.randint(1, 24)
        days, weekdays = rng.choice([("all", range(7)), ("weekdays", range(5)), ("weekend", (5, 6))])
        hours = RateSchedule(days=days, start=time(start), end=time((start + length) % 24))
        expected = {(24 * day + start + hour) % 168 for day in weekdays for hour in range(length)}
        assert {hour for hour in range(168) if hours.is_active_at(monday + timedelta(hours=hour))} == expected


def test_block_form_normalizes_hosts():
    raw_hosts = (
        "\ufeffExample.COM\r\n\r\n https://shop.example.org:8443/a?b, *.example.net.; bücher.example # asked to\n"
    )
    form = BlockForm({"hosts": raw_hosts + "# a comment\n127.0.0.2\texample.com"})
    assert form.is_valid()
    assert form.cleaned_data["hosts"] == [
        *("example.com", "shop.example.org", "example.net", "xn--bcher-kva.example", "127.0.0.2")
    ]


@pytest.mark.parametrize("raw_hosts", ["10.0.0.0/8", "a*b.example", "<b>", ",", "example.com not wanted", "*.com"])
def test_block_form_rejects_invalid_host(raw_hosts):
    assert not BlockForm({"hosts": raw_hosts}).is_valid()


def test_blocked_host_is_rejected_for_staff(administrator):
    BlockedHost.objects.create(host="example.com")
    with pytest.raises(InvalidOptionsError, match="has blocked the host"):
        create_crawl(administrator, "https://WWW.example.com./", {})


def test_retention_deletes_crawls_only_after_confirmation(authenticated_client, mock_server, run_crawl):
    site = mock_server({"/": build_html()})
    old, recent = run_crawl(site.url), run_crawl(site.url)
    Crawl.objects.filter(pk=old.pk).update(ended_at=timezone.now() - timedelta(days=31))
    rejection = authenticated_client.patch("/api/console/limits/", {"keep_days": 30}, "application/json")
    tasks.delete_expired_data()
    assert "1 crawl is older" in rejection.text
    assert Crawl.objects.count() == 2

    authenticated_client.patch("/api/console/limits/", {"keep_days": 30, "delete_older": True}, "application/json")
    tasks.delete_expired_data()
    crawl_tasks.PURGE_CRAWL.run(old.pk)
    assert list(Crawl.including_deleted.all()) == [recent]
    assert Url.objects.of(old).count() == 0


@pytest.mark.parametrize(
    "body", [{"most_at_once": 0}, {"download_cap": "nan"}, {"user_rate": [1]}, {"colour": 1}, {"keep_days": 10**30}, []]
)
def test_limits_api_rejects_invalid_values(authenticated_client, body):
    assert authenticated_client.patch("/api/console/limits/", body, "application/json").status_code == 400
    assert not Limits.objects.exists()
