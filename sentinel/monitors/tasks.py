"""The job types that start a monitor's crawl, report its changes and send the notifications."""

from sentinel.jobs.definition import JobType
from sentinel.jobs.hookspecs import JOB_TYPES
from sentinel.monitors import notifications, scheduler

START_MONITOR = JobType(
    "start_monitor",
    "sentinel.monitors.scheduler.start_due_monitor",
    get_runnable=scheduler.get_due_monitors,
    can_run_inline=lambda monitor_id: True,
)
REPORT_MONITOR = JobType(
    "report_monitor",
    "sentinel.monitors.change_summary.report_monitor_crawl",
    get_runnable=scheduler.get_reportable_monitors,
)
SEND_NOTIFICATION = JobType(
    "send_notification",
    "sentinel.monitors.notifications.send_notification",
    get_runnable=notifications.get_due_notifications,
    can_run_inline=lambda notification_id: True,
)
JOB_TYPES.register(START_MONITOR, REPORT_MONITOR, SEND_NOTIFICATION)
