from django.db import migrations, models


class Migration(migrations.Migration):
    # RenameModel also renames the content type, so its table must be in the migration state in its final form.
    dependencies = [("contenttypes", "0002_remove_content_type_name"), ("repairs", "0005_monitor_reported_state")]

    operations = [
        migrations.RenameModel("Problem", "LinkIssue"),
        migrations.RenameModel("PageFault", "AuditIssue"),
        migrations.RenameModel("Notice", "Notification"),
        migrations.RenameModel("Lines", "LinkLocations"),
        migrations.RenameField("linkissue", "leads", "is_group_representative"),
        migrations.RenameField("linkissue", "mended", "is_fixed"),
        migrations.RenameField("linkissue", "sure", "is_high_confidence"),
        migrations.RenameField("linkissue", "harm", "impact_score"),
        migrations.RenameField("monitor", "problem", "error_message"),
        migrations.RenameField("linklocations", "places", "source_locations"),
        migrations.RenameField("derivation", "stamp", "source_revision"),
        migrations.RenameField("change", "probe_address", "probe_url"),
        migrations.RenameField("probe", "address", "relative_url"),
        migrations.AlterField("notification", "monitor", models.ForeignKey("repairs.monitor", models.CASCADE, related_name="notifications")),
    ]
