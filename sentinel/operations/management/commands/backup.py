import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from sentinel.core.management import SentinelCommand
from sentinel.core.paths import ensure_private_file
from sentinel.operations.backups.dump import write_backup


class Command(SentinelCommand):
    help = "Write all data to one file. Crawls may keep running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", help="- is standard output.")
        parser.add_argument("--replace", action="store_true", help="Overwrite the file if it exists.")
        parser.add_argument(
            "--with-key", action="store_true", help="Include the secret key, which decrypts stored logins."
        )

    def handle(self, *args: Any, **arguments: Any) -> None:
        if arguments["file"] == "-":
            write_backup(sys.stdout.buffer, with_key=arguments["with_key"])
            return
        path = Path(arguments["file"]).expanduser()
        if path.exists() and not path.is_file():
            raise CommandError(f"{path} is not a file. Specify a file path.", returncode=2)
        if path.exists() and not arguments["replace"]:
            raise CommandError(f"{path} exists. Choose another name, or add --replace.", returncode=2)
        try:
            # Write to a temporary file and rename it, so that `path` is never a partial backup.
            with tempfile.TemporaryDirectory(dir=path.parent, prefix=".sentinel-backup-") as directory:
                with (temporary_path := ensure_private_file(Path(directory, "backup.tmp"))).open("wb") as file:
                    write_backup(file, with_key=arguments["with_key"])
                    file.flush()
                    os.fsync(file.fileno())
                temporary_path.replace(path)
        except OSError as error:
            raise CommandError(f"{path} cannot be written: {error.strerror}.") from None
        self.stderr.write(f"Wrote {path} ({path.stat().st_size / 1e6:,.1f} MB).", str)
