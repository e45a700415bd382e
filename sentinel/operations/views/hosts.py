from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from sentinel.accounts.decorators import require_staff
from sentinel.operations import host_stats, services
from sentinel.operations.forms import BlockForm
from sentinel.operations.models import BlockedHost
from sentinel.operations.reports import BLOCKED, HOSTS
from sentinel.reports.tables import render_report_page


@require_staff
def list_hosts(request: HttpRequest) -> HttpResponseBase:
    return render_report_page(request, HOSTS, None, "operations/hosts.html")


@require_staff
def list_blocked_hosts(request: HttpRequest) -> HttpResponseBase:
    form = BlockForm(request.POST or None)
    if not form.is_valid():
        context = {"form": form, "failing_hosts": host_stats.get_failing_hosts()}
        return render_report_page(request, BLOCKED, None, "operations/blocked.html", context)
    services.block_hosts(**form.cleaned_data)
    first_host, *other_hosts = form.cleaned_data["hosts"]
    messages.success(
        request, f"{first_host}{f' and {len(other_hosts):,} more' if other_hosts else ''} will not be contacted."
    )
    return redirect("blocked-hosts")


@require_staff
@require_POST
def unblock_host(request: HttpRequest, host_id: int) -> HttpResponse:
    BlockedHost.objects.filter(pk=host_id).delete()
    return redirect("blocked-hosts")
