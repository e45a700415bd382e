"""One small site of each CMS per test session. A test that edits a site builds its own with `serve_*`."""

import pytest

from tests.support.cms import mediawiki as mediawiki_support
from tests.support.cms import wordpress as wordpress_support


@pytest.fixture(scope="session")
def wordpress(tmp_path_factory):
    if not wordpress_support.PACKAGE_ROOT.exists():
        pytest.skip("WordPress is not installed.")
    with wordpress_support.serve_wordpress(tmp_path_factory.mktemp("wordpress")) as site:
        yield site


@pytest.fixture(scope="session")
def mediawiki(tmp_path_factory):
    if not mediawiki_support.PACKAGE_ROOT.exists():
        pytest.skip("MediaWiki is not installed.")
    with mediawiki_support.serve_mediawiki(tmp_path_factory.mktemp("mediawiki")) as site:
        yield site
