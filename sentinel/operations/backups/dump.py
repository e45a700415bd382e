"""Writes a consistent snapshot of all data while crawls keep running."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from django.apps import apps
from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import connection, models, transaction
from django.db.migrations.recorder import MigrationRecorder

from crawler import __version__
from sentinel.core.crypto import get_key_fingerprint
from sentinel.crawls.store.bulk import iter_batches
from sentinel.operations.backups import archive

_BATCH_SIZE, _BINARY_BATCH_SIZE = 2000, 100


def write_backup(file: IO[bytes], *, with_key: bool) -> None:
    with _open_snapshot():
        migrations = sorted(MigrationRecorder(connection).applied_migrations())
        manifest = archive.Manifest(
            __version__, migrations, get_key_fingerprint(), settings.SECRET_KEY if with_key else None
        )
        archive.write_archive(
            file, manifest, (batch for model in _get_backup_models() for batch in _iter_row_batches(model))
        )


def _get_backup_models() -> list[type[models.Model]]:
    """Return the models to back up.

    A model opts out with `backed_up = False`. Sessions are excluded, because their keys would authenticate anyone who
    reads the backup.
    """
    all_models = apps.get_models(include_auto_created=True)
    return [model for model in all_models if getattr(model, "backed_up", model._meta.managed) and model is not Session]


def _iter_row_batches(model: type[models.Model]) -> Iterator[archive.Rows]:
    fields = model._meta.concrete_fields
    size = _BINARY_BATCH_SIZE if any(isinstance(field, models.BinaryField) for field in fields) else _BATCH_SIZE
    columns = [field.attname for field in fields]
    for rows in iter_batches(model._base_manager.order_by("pk").values_list(*columns).iterator(size), size):
        yield archive.Rows(model._meta.label, columns, rows)


@contextmanager
def _open_snapshot() -> Iterator[None]:
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with transaction.atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                yield
        else:
            cursor.execute("BEGIN DEFERRED")  # atomic() would take the write lock.
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")
