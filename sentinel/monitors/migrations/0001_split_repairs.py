"""Take over models from the repairs app. The tables do not change."""

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('crawls', '0004_split_repairs'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(state_operations=[
            migrations.CreateModel(
                name='Monitor',
                fields=[
                    ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                    ('lease_token', models.PositiveIntegerField(default=0)),
                    ('lease_until', models.DateTimeField(null=True)),
                    ('name', models.CharField(blank=True, max_length=200)),
                    ('url', models.TextField()),
                    ('options', models.JSONField()),
                    ('secrets', models.TextField(blank=True)),
                    ('every', models.CharField(choices=[('daily', 'Daily'), ('weekly', 'Weekly')], max_length=10)),
                    ('next_run', models.DateTimeField(db_index=True)),
                    ('paused', models.BooleanField(default=False)),
                    ('emails', models.JSONField(default=list)),
                    ('webhook', models.TextField(blank=True)),
                    ('error_message', models.TextField(blank=True)),
                    ('reported_gaps', models.JSONField(default=list)),
                    ('reported_findings', models.JSONField(default=list)),
                    ('baseline', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='crawls.crawl')),
                    ('owner', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
                    ('running', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='crawls.crawl')),
                ],
                options={
                    'db_table': 'repairs_monitor',
                    'ordering': ['id'],
                },
            ),
            migrations.CreateModel(
                name='Notification',
                fields=[
                    ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                    ('channel', models.CharField(choices=[('email', 'E-mail'), ('webhook', 'Webhook')], max_length=10)),
                    ('content', models.JSONField()),
                    ('created_at', models.DateTimeField(auto_now_add=True)),
                    ('due_at', models.DateTimeField(db_index=True, null=True)),
                    ('attempts', models.IntegerField(default=0)),
                    ('sent_at', models.DateTimeField(null=True)),
                    ('error', models.TextField(blank=True)),
                    ('monitor', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='notifications', to='monitors.monitor')),
                ],
                options={
                    'db_table': 'repairs_notification',
                },
            ),
        ]),
    ]
