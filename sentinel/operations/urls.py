from django.urls import path

from sentinel.core.api import build_resource_routes
from sentinel.operations.api import console as console_api
from sentinel.operations.api import limits as limits_api
from sentinel.operations.api.sharing import ShareLinkView
from sentinel.operations.views import console, health, hosts, limits, sharing

urlpatterns = [
    path("health", health.check_health, name="health"),
    path("metrics", console_api.MetricsView.as_view(), name="metrics"),
    path("shared/<key>/", sharing.follow_share_link, name="shared"),
    path("crawls/<int:crawl_id>/share/", sharing.share_crawl, name="share"),
    path("crawls/<int:crawl_id>/share/revoke/", sharing.revoke_share_link, name="revoke-share"),
    path("console/", console.show_console, name="console"),
    path("console/all/<action>/", console.apply_action, name="console-bulk-action"),
    path("console/crawls/<int:crawl_id>/speed/", console.set_rate_override, name="console-rate"),
    path("console/crawls/<int:crawl_id>/<action>/", console.apply_action, name="console-crawl-action"),
    path("console/checkpoint/", console.force_checkpoint, name="checkpoint"),
    path("console/shut-down/", console.request_shutdown, name="shut-down"),
    path("console/workers/<int:worker_id>/shut-down/", console.request_shutdown, name="shut-down-worker"),
    path("console/hosts/", hosts.list_hosts, name="hosts"),
    path("console/blocked-hosts/", hosts.list_blocked_hosts, name="blocked-hosts"),
    path("console/blocked-hosts/<int:host_id>/remove/", hosts.unblock_host, name="unblock"),
    path("console/limits/", limits.edit_limits, name="limits"),
    path("console/slow-hours/", limits.add_rate_schedule, name="add-rate-schedule"),
    path("console/slow-hours/<int:hours_id>/remove/", limits.remove_rate_schedule, name="remove-rate-schedule"),
    path("api/crawls/<int:crawl_id>/share/", ShareLinkView.as_view(), name="api-share"),
    path("api/console/", console_api.ServiceStatusView.as_view(), name="api-console"),
    path("api/console/all/<action>/", console_api.BulkActionView.as_view(), name="api-console-bulk-action"),
    path("api/console/crawls/<int:crawl_id>/speed/", console_api.RateOverrideView.as_view(), name="api-console-rate"),
    path("api/console/checkpoint/", console_api.CheckpointView.as_view(), name="api-checkpoint"),
    path("api/console/shut-down/", console_api.ShutdownView.as_view(), name="api-shut-down"),
    path("api/console/hosts/", limits_api.HostListView.as_view(), name="api-hosts"),
    path("api/console/limits/", limits_api.LimitsView.as_view(), name="api-limits"),
    *build_resource_routes("console/blocked-hosts", limits_api.BlockedHostViewSet, "blocked-host"),
    *build_resource_routes("console/slow-hours", limits_api.RateScheduleViewSet, "rate-schedule"),
]
