"""The data directory, SENTINEL_HOME, and the secret key in it."""

import os
import secrets
from contextlib import suppress
from pathlib import Path


def get_data_directory() -> Path:
    if configured_path := os.environ.get("SENTINEL_HOME"):
        directory = Path(configured_path).expanduser().absolute()
    else:
        from platformdirs import user_data_path

        directory = user_data_path("vortex-sentinel")
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return directory


def ensure_private_file(path: Path) -> Path:
    """Create `path` with mode 0600 unless it exists, and return it."""
    with suppress(FileExistsError):  # Opening and closing a database would drop this process's locks on it.
        path.touch(mode=0o600, exist_ok=False)
    return path


def load_secret_key(directory: Path) -> str:
    path = directory / "secret-key"
    if not path.exists():
        temporary_path = ensure_private_file(directory / f"secret-key.{os.getpid()}")
        temporary_path.write_text(secrets.token_urlsafe(50))
        try:
            os.link(temporary_path, path)  # Fails if another process created the key first; that key is used.
        except FileExistsError:
            pass
        finally:
            temporary_path.unlink()
    return path.read_text().strip()
