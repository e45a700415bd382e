from django.urls import path

from sentinel.core.api import build_resource_routes
from sentinel.monitors import api, views

urlpatterns = [
    path("crawls/<int:crawl_id>/monitor/", views.create_monitor, name="new-monitor"),
    path("api/crawls/<int:crawl_id>/monitor/", api.MonitorCreateView.as_view(), name="api-new-monitor"),
    path("monitors/", views.list_monitors, name="monitors"),
    path("monitors/<int:monitor_id>/", views.edit_monitor, name="monitor"),
    path("monitors/<int:monitor_id>/run/", views.run_monitor, name="run-monitor"),
    path("monitors/<int:monitor_id>/test/", views.send_test_notification, name="test-monitor"),
    path("monitors/<int:monitor_id>/delete/", views.delete_monitor, name="delete-monitor"),
    *build_resource_routes("monitors", api.MonitorViewSet, "monitor"),
]
