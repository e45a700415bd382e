from django.db import migrations


class Migration(migrations.Migration):
    # RenameModel also renames the content type, so its table must be in the migration state in its final form.
    dependencies = [("contenttypes", "0002_remove_content_type_name"), ("search", "0001_initial")]

    operations = [
        migrations.RenameField("index", "facts", "page_stats"),
        migrations.RenameField("index", "template", "boilerplate"),
        migrations.RenameField("index", "template_pages", "boilerplate_page_count"),
        migrations.RenameField("index", "settled", "is_final"),
        migrations.RenameField("embedding", "problem", "error_message"),
        migrations.RenameField("metasearch", "answers", "source_responses"),
        migrations.RenameModel("Vectors", "VectorBlock"),
    ]
