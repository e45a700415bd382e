"""The real settings in a temporary data directory. Processes that a test starts share its database.

With TEST_DATABASE=postgresql, that is on a PostgreSQL server which is started for the run.
"""

import atexit
import os
import shutil
import tempfile

from django.conf import global_settings

# A developer's own services must never be touched.
for variable in [name for name in os.environ if name.startswith("SENTINEL_") or name in ("DATABASE_URL", "REDIS_URL")]:
    if variable != "SENTINEL_CHROMIUM":
        del os.environ[variable]
os.environ["SENTINEL_HOME"] = tempfile.mkdtemp(prefix="sentinel-test-")
atexit.register(shutil.rmtree, os.environ["SENTINEL_HOME"], ignore_errors=True)

if os.environ.get("TEST_DATABASE") == "postgresql":
    from tests.support.services import PostgreSQL

    _own_server = PostgreSQL(durable=False).__enter__()
    atexit.register(_own_server.__exit__)
    os.environ["DATABASE_URL"] = _own_server.create_database()

from sentinel.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher", *global_settings.PASSWORD_HASHERS]
