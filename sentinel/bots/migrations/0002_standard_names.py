from django.db import migrations, models


class Migration(migrations.Migration):
    # RenameModel also renames the content type, so its table must be in the migration state in its final form.
    dependencies = [("contenttypes", "0002_remove_content_type_name"), ("bots", "0001_initial")]

    operations = [
        migrations.RenameModel("Breach", "RobotsViolation"),
        migrations.RenameModel("Miss", "UncrawledNotFound"),
        migrations.RenameField("analysis", "problem", "error_message"),
        migrations.RenameField("analysis", "alive_at", "heartbeat_at"),
        migrations.RenameField("pathbatch", "who", "visitor_type"),
        migrations.AlterField("robotsviolation", "score", models.ForeignKey("bots.score", models.CASCADE, related_name="violations")),
        migrations.AlterField("uncrawlednotfound", "traffic", models.ForeignKey("bots.traffic", models.CASCADE, related_name="not_found_urls")),
    ]
