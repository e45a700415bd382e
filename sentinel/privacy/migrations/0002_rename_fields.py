from django.db import migrations, models


class Migration(migrations.Migration):
    # RenameModel also renames the content type, so its table must be in the migration state in its final form.
    dependencies = [("contenttypes", "0002_remove_content_type_name"), ("privacy", "0001_initial")]

    operations = [
        migrations.RenameField("census", "problem", "error_message"),
        migrations.RenameField("site", "problem", "error_message"),
        migrations.RenameField("survey", "problem", "error_message"),
        migrations.RenameField("surveypage", "problem", "error_message"),
        migrations.RenameField("thumbnail", "problem", "error_message"),
        migrations.RemoveIndex("site", "sites_due"),
        migrations.RenameField("site", "place", "list_index"),
        migrations.AddIndex("site", models.Index(fields=["census", "state", "list_index"], name="sites_due")),
        migrations.RenameField("site", "typed", "input_url"),
        migrations.RenameModel("CrawlShares", "CrawlPrivacyStats"),
        migrations.RenameModel("Tally", "PartyStats"),
    ]
