from django.db import models


class Party(models.Model):
    """The columns of sentinel.privacy.entities.PartyIdentity."""

    domain = models.TextField()
    service = models.TextField(blank=True)
    owner = models.TextField(blank=True)
    category = models.CharField(max_length=30)

    class Meta:
        abstract = True
