from django.db import models

from sentinel.crawls.models.crawl import Crawl


class StoredGraphChunk(models.Model):
    """Part of one array of a crawl's site graph. Written and read by store.graph_storage."""

    backed_up = False  # It is derived from Url and Outlinks.

    crawl = models.ForeignKey(Crawl, models.DO_NOTHING, related_name="+", db_constraint=False)
    version = models.CharField(max_length=40)  # the crawl's revision and the array format
    name = models.CharField(max_length=40)
    dtype = models.CharField(max_length=8)
    offset = models.BigIntegerField()
    length = models.BigIntegerField()  # of the whole array
    content = models.BinaryField()
