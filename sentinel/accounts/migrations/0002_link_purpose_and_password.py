import hashlib

from django.db import migrations, models


def bind_links_to_passwords(apps, schema_editor):
    for link in apps.get_model("accounts", "SignInLink").objects.select_related("user"):
        link.password_digest = hashlib.sha256(link.user.password.encode()).hexdigest()
        link.save(update_fields=["password_digest"])


class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial")]

    operations = [
        migrations.AddField("signinlink", "password_digest", models.CharField(default="", max_length=64)),
        migrations.AddField("signinlink", "sets_password", models.BooleanField(default=True)),
        migrations.RunPython(bind_links_to_passwords, migrations.RunPython.noop),
    ]
