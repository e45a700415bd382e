import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('crawls', '0006_declared_parents'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name='crawl',
            name='has_stale_roles',
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name='pagedetection',
            name='is_redundant',
            field=models.BooleanField(db_default=False),
        ),
        migrations.AlterField(
            model_name='job',
            name='kind',
            field=models.CharField(choices=[('derive', 'Derive'), ('locate', 'Locate'), ('probe', 'Probe'), ('recheck', 'Recheck'), ('roles', 'Roles')], max_length=10),
        ),
        migrations.CreateModel(
            name='RoleOverride',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('site', models.TextField()),
                ('pattern', models.TextField()),
                ('role', models.CharField(max_length=10)),
                ('page', models.TextField(blank=True)),
                ('opened_patterns', models.JSONField(default=list)),
                ('owner', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
    ]
