import subprocess

from django.conf import settings


def read_database_bytes():
    """Return the contents of the SQLite files, read by a subprocess.

    Closing a file releases all of this process's locks on it, including SQLite's. The next command to exit would then
    delete the write-ahead log, and later tests would fail with "disk I/O error".
    """
    return subprocess.run(["cat", "/dev/null", *settings.HOME.glob("*.sqlite3*")], capture_output=True).stdout
