from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from sentinel.accounts.decorators import require_staff
from sentinel.crawls.services import CRAWL_ACTIONS
from sentinel.operations import host_stats, services
from sentinel.operations.forms import RateOverrideForm
from sentinel.operations.limits import get_active_schedules
from sentinel.operations.models import Worker
from sentinel.operations.reports import HOSTS
from sentinel.operations.status import get_service_status
from sentinel.privacy.studies import CENSUS, SURVEY
from sentinel.reports.query_params import Selection
from sentinel.reports.tables import Table

_MAX_CRAWLS, _MAX_STUDIES = 100, 20


@require_staff
def show_console(request: HttpRequest) -> HttpResponse:
    service_status = get_service_status()
    context = {
        "status": service_status,
        "crawls": service_status["crawls"][:_MAX_CRAWLS],
        "hidden_count": len(service_status["crawls"][_MAX_CRAWLS:]),
        "slots": sum(worker["slots"] for worker in service_status["workers"]),
        "studies": [job for study in (CENSUS, SURVEY) for job in study.filter_active()[:_MAX_STUDIES]],
        "active_schedules": get_active_schedules(),
        "failing_hosts": host_stats.get_failing_hosts(),
        "table": Table(request, HOSTS, None, Selection(size=8)),
    }
    return render(request, "operations/console.html", context)


@require_staff
@require_POST
def apply_action(request: HttpRequest, action: str, crawl_id: int | None = None) -> HttpResponse:
    if action not in CRAWL_ACTIONS:
        raise Http404
    if crawl_id is None:
        services.apply_action_to_all(action)
    else:
        services.apply_action(action, services.get_unfinished_crawls().filter(pk=crawl_id))
    return redirect("console")


@require_staff
@require_POST
def set_rate_override(request: HttpRequest, crawl_id: int) -> HttpResponse:
    crawl, form = get_object_or_404(services.get_unfinished_crawls(), pk=crawl_id), RateOverrideForm(request.POST)
    if form.is_valid():
        services.set_rate_override(crawl, form.cleaned_data["rate"])
    else:
        messages.error(request, f"The request rate was not changed. {form.errors['rate'][0]}")
    return redirect("console")


@require_staff
@require_POST
def force_checkpoint(request: HttpRequest) -> HttpResponse:
    if timed_out_ids := services.force_checkpoint():
        id_list = ", ".join(map(str, timed_out_ids))
        messages.warning(request, f"Saved, but these crawls made no checkpoint in time: {id_list}.")
    else:
        messages.success(request, "Everything fetched so far is saved to disk.")
    return redirect("console")


@require_staff
@require_POST
def request_shutdown(request: HttpRequest, worker_id: int | None = None) -> HttpResponse:
    workers = Worker.filter_alive() if worker_id is None else Worker.filter_alive().filter(pk=worker_id)
    stops_web_server = workers.filter(serves_pages=True).exists()
    services.request_shutdown(workers)
    return render(request, "operations/shut_down.html") if stops_web_server else redirect("console")
