from django.db import migrations


class Migration(migrations.Migration):
    # RenameModel also renames the content type, so its table must be in the migration state in its final form.
    dependencies = [("contenttypes", "0002_remove_content_type_name"), ("operations", "0001_initial")]

    operations = [
        migrations.RenameModel("SlowHours", "RateSchedule"),
        migrations.RenameModel("ChosenSpeed", "RateOverride"),
        migrations.RenameModel("Turn", "RateLimitSlot"),
        migrations.RenameModel("Chore", "MaintenanceTask"),
        migrations.RenameField("limits", "most_at_once", "max_concurrent_crawls"),
        migrations.RenameField("hosttraffic", "asked_at", "last_request_at"),
        migrations.RenameField("hosttraffic", "errors_in_a_row", "consecutive_errors"),
        migrations.RenameField("worker", "key_mark", "key_fingerprint"),
        migrations.RenameField("worker", "told_to_stop", "stop_requested"),
    ]
