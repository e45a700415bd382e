"""Take over models from the repairs app. The tables do not change."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('crawls', '0004_split_repairs'),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(state_operations=[
            migrations.CreateModel(
                name='Derivation',
                fields=[
                    ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                    ('name', models.CharField(max_length=10)),
                    ('source_revision', models.CharField(max_length=50)),
                    ('complete', models.BooleanField(default=False)),
                    ('counts', models.JSONField(default=dict)),
                    ('crawl', models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='crawls.crawl')),
                    ('other', models.ForeignKey(db_constraint=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='crawls.crawl')),
                ],
                options={
                    'db_table': 'repairs_derivation',
                },
            ),
        ]),
    ]
