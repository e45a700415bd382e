import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('operations', '0002_standard_names'),
    ]

    operations = [
        migrations.AlterField(
            model_name='limits',
            name='max_concurrent_crawls',
            field=models.IntegerField(default=5, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(1000)]),
        ),
        migrations.AlterField(
            model_name='limits',
            name='download_cap',
            field=models.FloatField(blank=True, help_text='Shared by crawls, censuses and all other jobs. Leave empty for no cap.', null=True, validators=[django.core.validators.MinValueValidator(0.01), django.core.validators.MaxValueValidator(100000)], verbose_name='Total download, MB a second'),
        ),
        migrations.AlterField(
            model_name='limits',
            name='keep_days',
            field=models.IntegerField(blank=True, help_text="Counted from a crawl's end. Leave empty to keep them indefinitely.", null=True, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(36500)], verbose_name='Keep crawls for, in days'),
        ),
        migrations.AlterField(
            model_name='limits',
            name='user_rate',
            field=models.FloatField(default=10, help_text='Requests a second per host. 0 means no limit.', validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(10000)], verbose_name='Maximum request rate'),
        ),
        migrations.AlterField(
            model_name='limits',
            name='user_concurrency',
            field=models.IntegerField(default=20, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(256)], verbose_name='Maximum concurrency'),
        ),
        migrations.AlterField(
            model_name='limits',
            name='user_urls',
            field=models.IntegerField(default=100000, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(100000000)], verbose_name='Maximum URLs per crawl'),
        ),
        migrations.AlterField(
            model_name='limits',
            name='user_crawls',
            field=models.IntegerField(default=20, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(10000)], verbose_name='Maximum unfinished crawls per user'),
        ),
    ]
