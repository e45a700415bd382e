from django.db import migrations, models


class Migration(migrations.Migration):
    # RenameModel also renames the content type, so its table must be in the migration state in its final form.
    dependencies = [("contenttypes", "0002_remove_content_type_name"), ("crawls", "0001_initial")]

    operations = [
        migrations.RenameField("crawl", "typed_url", "input_url"),
        migrations.RenameField("crawl", "wanted", "requested_action"),
        migrations.RenameField("crawl", "problem", "error_message"),
        migrations.RenameField("crawl", "advice", "error_hint"),
        migrations.RenameField("crawl", "milestones", "resume_state"),
        migrations.RenameField("url", "milliseconds", "response_time_ms"),
        migrations.RenameField("page", "words", "word_count"),
        migrations.RenameModel("Sighting", "PageDetection"),
        # RenameField does not update the field names in Meta.indexes.
        migrations.RemoveIndex("listedurl", "totals_by_url"),
        migrations.RemoveIndex("listedurl", "totals_by_harm"),
        migrations.RenameField("listedurl", "harm", "impact_score"),
        migrations.AddIndex(
            "listedurl",
            models.Index(
                fields=["crawl", "listing", "url", "final", "links", "pages", "impact_score"], name="totals_by_url"
            ),
        ),
        migrations.AddIndex(
            "listedurl", models.Index(fields=["crawl", "listing", "-impact_score", "url"], name="totals_by_impact")
        ),
    ]
