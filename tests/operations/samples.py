from django.utils import timezone

from sentinel.operations.models import BlockedHost, RateSchedule, Worker

NOT_SHARED = {"share", "crawl-again", "crawl-delete", "crawl-rename"}


def route_samples(owner, crawl):
    worker = Worker.objects.create(name="SECRET:1:0", serves_pages=False, slots=1, seen_at=timezone.now())
    return {
        "action": "stop",
        "host_id": BlockedHost.objects.create(host="blocked.example", note="SECRET").pk,
        "hours_id": RateSchedule.objects.create(start="09:00", end="17:00", rate=1).pk,
        "worker_id": worker.pk,
    }
