"""Release the models that other apps have taken over. The tables do not change."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('audits', '0001_split_repairs'),
        ('comparisons', '0001_split_repairs'),
        ('monitors', '0001_split_repairs'),
        ('repairs', '0006_standard_names'),
        ('reports', '0001_split_repairs'),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(state_operations=[
            migrations.AlterField(
                model_name='linkissue',
                name='derivation',
                field=models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='reports.derivation'),
            ),
            migrations.DeleteModel('AuditIssue'),
            migrations.DeleteModel('Change'),
            migrations.DeleteModel('Derivation'),
            migrations.DeleteModel('Job'),
            migrations.DeleteModel('Notification'),
            migrations.DeleteModel('Monitor'),
            migrations.DeleteModel('Probe'),
        ]),
    ]
