"""Take over models from the repairs app. The tables do not change."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('repairs', '0006_standard_names'),
        ('crawls', '0003_stored_graph'),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(state_operations=[
            migrations.CreateModel(
                name='Job',
                fields=[
                    ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                    ('lease_token', models.PositiveIntegerField(default=0)),
                    ('lease_until', models.DateTimeField(null=True)),
                    ('kind', models.CharField(choices=[('derive', 'Derive'), ('locate', 'Locate'), ('probe', 'Probe'), ('recheck', 'Recheck')], max_length=10)),
                    ('arguments', models.JSONField()),
                    ('ended_at', models.DateTimeField(db_index=True, null=True)),
                    ('failed', models.BooleanField(default=False)),
                    ('message', models.TextField(blank=True)),
                    ('crawl', models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='crawls.crawl')),
                ],
                options={
                    'db_table': 'repairs_job',
                },
            ),
        ]),
    ]
