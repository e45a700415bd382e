from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from sentinel.accounts.principal import Principal
from sentinel.monitors.models import Monitor


def get_visible_monitors(principal: Principal) -> QuerySet[Monitor]:
    return principal.filter_editable(Monitor.objects.all())


def get_editable_monitor(principal: Principal, monitor_id: int) -> Monitor:
    return get_object_or_404(get_visible_monitors(principal), pk=monitor_id)
