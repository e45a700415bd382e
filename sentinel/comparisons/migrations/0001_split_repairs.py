"""Take over models from the repairs app. The tables do not change."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('crawls', '0004_split_repairs'),
        ('reports', '0001_split_repairs'),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(state_operations=[
            migrations.CreateModel(
                name='Probe',
                fields=[
                    ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                    ('state', models.CharField(choices=[('working', 'working'), ('broken', 'broken'), ('unknown', 'still unknown'), ('action', 'skipped as action links')], max_length=10)),
                    ('relative_url', models.TextField()),
                    ('redirect_url', models.TextField(blank=True)),
                    ('reason', models.TextField(blank=True)),
                    ('crawl', models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='crawls.crawl')),
                ],
                options={
                    'db_table': 'repairs_probe',
                },
            ),
            migrations.CreateModel(
                name='Change',
                fields=[
                    ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                    ('kind', models.CharField(max_length=24)),
                    ('key', models.CharField(blank=True, max_length=16)),
                    ('confidence', models.FloatField(null=True)),
                    ('url', models.TextField()),
                    ('detail', models.TextField(blank=True)),
                    ('suggestion', models.TextField(blank=True)),
                    ('probe_url', models.TextField(blank=True, default='')),
                    ('derivation', models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='reports.derivation')),
                    ('node', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='crawls.url')),
                ],
                options={
                    'db_table': 'repairs_change',
                    'indexes': [models.Index(fields=['derivation', 'kind'], name='change_by_kind'), models.Index(fields=['derivation', 'node'], name='change_by_node')],
                },
            ),
        ]),
    ]
