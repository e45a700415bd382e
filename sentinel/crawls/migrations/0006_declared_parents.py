from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("crawls", "0005_page_roles"),
    ]

    operations = [
        migrations.AddField(
            model_name="outlinks",
            name="declared_parents",
            field=models.TextField(blank=True, db_default=""),
        ),
    ]
