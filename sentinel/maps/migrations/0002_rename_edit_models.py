from django.db import migrations


class Migration(migrations.Migration):
    # RenameModel also renames the content type, so its table must be in the migration state in its final form.
    dependencies = [("contenttypes", "0002_remove_content_type_name"), ("maps", "0001_initial")]

    operations = [
        migrations.RenameModel("Overlay", "MapEditSet"),
        migrations.RenameModel("Step", "MapEditStep"),
    ]
