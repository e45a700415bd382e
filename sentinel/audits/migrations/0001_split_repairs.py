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
                name='AuditIssue',
                fields=[
                    ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                    ('kind', models.CharField(max_length=24)),
                    ('detail', models.TextField(blank=True)),
                    ('derivation', models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='reports.derivation')),
                    ('page', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='crawls.url')),
                ],
                options={
                    'db_table': 'repairs_auditissue',
                    'indexes': [models.Index(fields=['derivation', 'kind'], name='fault_by_kind')],
                },
            ),
        ]),
    ]
