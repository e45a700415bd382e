import io
import stat
import subprocess

import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from sentinel.accounts.models import ApiToken
from sentinel.crawls.models import Crawl
from sentinel.operations.backups import archive
from tests.operations.sites import RouteBarrier, build_flat_site
from tests.operations.test_every_route import SAMPLES
from tests.support.cli import COMMAND, CliRunner, wait_until


@pytest.fixture
def second_installation(tmp_path):
    with CliRunner(SENTINEL_HOME=str(tmp_path / "second"), DATABASE_URL="") as product:
        yield product


@pytest.fixture
def backup(cli, mock_server, run_crawl, tmp_path):
    """Return the path of a backup that has a finished crawl and sample rows of every app."""
    crawl = run_crawl(mock_server(build_flat_site(5)).url)
    for module in SAMPLES:
        module.route_samples(crawl.owner, crawl)
    cli.run("backup", path := tmp_path / "first.backup")
    return path


def read_backup_rows(path):
    with path.open("rb") as file:
        return [(batch.model, batch.rows) for batch in archive.read_archive(file)[1]]


def test_backup_round_trip_through_both_databases_is_lossless(backup, second_installation, postgresql, tmp_path):
    with CliRunner(SENTINEL_HOME=str(tmp_path / "cluster"), DATABASE_URL=postgresql.create_database()) as cluster:
        cluster.run("restore", backup)
        cluster.run("backup", second := tmp_path / "second.backup")
        assert cluster.run("adduser", "new-user")  # Id sequences continue after the restored ones.
    second_installation.run("restore", second)
    second_installation.run("backup", third := tmp_path / "third.backup")
    assert read_backup_rows(backup) == read_backup_rows(second) == read_backup_rows(third)
    assert len(second_installation.read_records("export", Crawl.objects.earliest("pk").pk, "broken")) == 1


def test_backup_of_running_crawl_resumes_to_same_result(cli, second_installation, mock_server, tmp_path):
    barrier = RouteBarrier(build_flat_site(40))
    site = mock_server(barrier.routes)
    crawl_process = cli.start("crawl", site.url, "--rate", 0, "--timeout", 170, "--basic-auth", "name:hidden-word")
    id = crawl_process.stdout.readline().strip()
    wait_until(lambda: Crawl.objects.get().progress.get("fetched"))
    cli.run("backup", path := tmp_path / "running.backup", "--with-key")
    barrier.open()
    assert crawl_process.wait() == 0

    assert "secret key is now in use" in second_installation.run("restore", path).stderr
    second_installation.run("resume", id)
    for report in ("links", "emails", "broken"):
        restored, original = (
            sorted(item.run("export", id, report).stdout.split("\n")) for item in (second_installation, cli)
        )
        assert restored == original


def test_backup_is_private_and_contains_no_credentials(cli, authenticated_client, administrator, settings, tmp_path):
    token = ApiToken.issue(administrator)
    cli.run("backup", path := tmp_path / "backup")
    with path.open("rb") as file:
        backup_text = str(archive.read_archive(file)[0]) + str(read_backup_rows(path))
    assert not any(
        secret in backup_text for secret in (token, settings.SECRET_KEY, authenticated_client.session.session_key)
    )
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_backup_and_restore_require_replace_to_overwrite(cli, backup):
    assert "exists" in cli.run("backup", backup, status=2).stderr
    assert "shut it down" in cli.run("restore", backup, "--replace", status=1).stderr.lower()
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM operations_worker")
    assert "--replace" in cli.run("restore", backup, status=1).stderr
    Crawl.objects.update(name="Renamed")
    cli.run("restore", backup, "--replace")
    assert not Crawl.objects.filter(name="Renamed").exists()


def test_restore_corrupt_file_changes_nothing(backup, second_installation, tmp_path):
    second_installation.run("adduser", "kept")
    intact = backup.read_bytes()
    flipped = intact[:-1] + bytes([intact[-1] ^ 1])
    for damaged in (b"", b"text", intact[: len(intact) // 2], flipped):
        (path := tmp_path / "damaged").write_bytes(damaged)
        assert "Nothing was changed" in second_installation.run("restore", path, "--replace", status=1).stderr
    assert second_installation.run("token", "kept")


def test_backup_and_restore_support_pipes(cli, backup, second_installation):
    written = subprocess.run([COMMAND, "backup", "-"], capture_output=True, check=True).stdout
    restoring = second_installation.start("restore", "-", stdin=subprocess.PIPE, text=False)
    assert b"another secret key" in restoring.communicate(written)[1]
    assert restoring.returncode == 0


@pytest.mark.parametrize("on_postgresql", [False, True])
def test_restore_migrates_older_and_rejects_newer_backup(transactional_db, postgresql, tmp_path, on_postgresql):
    def write_backup_file(migrations):
        manifest = archive.Manifest("9.9", sorted(migrations), "", None)
        rows = archive.Rows("contenttypes.ContentType", ["id", "app_label", "model"], [[1, "auth", "user"]])
        archive.write_archive(buffer := io.BytesIO(), manifest, [rows])
        (path := tmp_path / "backup").write_bytes(buffer.getvalue())
        return path

    applied = set(MigrationRecorder(connection).applied_migrations())
    with CliRunner(
        SENTINEL_HOME=str(tmp_path), DATABASE_URL=postgresql.create_database() if on_postgresql else ""
    ) as product:
        product.run("restore", write_backup_file(item for item in applied if item[0] == "contenttypes"))
        assert product.run("token")
        assert (
            "Upgrade"
            in product.run("restore", write_backup_file({*applied, ("crawls", "9999_later")}), status=1).stderr
        )
