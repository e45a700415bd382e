import http.client
import shutil
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote, unquote

import pytest

from crawler.urls import get_host_and_port, get_path_and_query, resolve_url
from sentinel.repairs.redirect_rules import generate_redirect_rules
from tests.support.mock_server import build_html
from tests.support.static_sites import NGINX, find_free_port, run_nginx, wait_for_port

APACHE = shutil.which("apache2", path="/usr/sbin")
MOVES = {
    "/old.html": "/new.html",
    "/old folder/a b.html": "/new folder/a b.html",
    "/price$1.html": "/cost$uri$1.html",
    '/it\'s "so".html': '/it\'s "new".html',
    "/item?id=7": "/items/seven",
    "/item?id=8&q=a b$'": "/items?id=8&q=$host %1",
    "/item": "/items/",
    "/café/100%25;{x}(y)[z]*+^|": "/thé/50%25;{x}",
    "/a//b.html": "/a/b.html",
    "/x%0D%0Areturn 200;": "/y%0D%0ASet-Cookie:a=b",
    "/guide": "/guide/",
    "/part.html": "/whole.html#part",
    "/away": "https://example.com/there?a=b",
}
UNTOUCHED = ["/oldxhtml", "/old.html/more", "/item?id=1", "/item?id=70", "/a/b.html", "/guide/", "/loop-a", "/loop-b"]


@contextmanager
def run_apache(rules, in_htaccess, content_directory=None):
    port = find_free_port()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        if content_directory:
            shutil.copytree(content_directory, directory, dirs_exist_ok=True)
        directory.chmod(0o755)
        (directory / (".htaccess" if in_htaccess else "rules.conf")).write_text(rules)
        modules = "".join(
            f"LoadModule {module}_module /usr/lib/apache2/modules/mod_{module}.so\n"
            for module in ("mpm_event", "authz_core", "dir", "rewrite")
        )
        (directory / "httpd.conf").write_text(
            f"{modules}ServerName localhost\nListen 127.0.0.1:{port}\nPidFile pid\nErrorLog errors\n"
            f"DocumentRoot {directory}\n"
            f"User nobody\nGroup nogroup\n<Directory {directory}>\nAllowOverride All\n</Directory>\n"
            "IncludeOptional rules.con[f]\n"
        )
        command = [APACHE, "-d", directory, "-f", "httpd.conf", "-X"]
        with subprocess.Popen(command, start_new_session=True) as server:
            try:
                wait_for_port(port)
                yield f"http://127.0.0.1:{port}/"
            finally:
                server.kill()


def get_redirect_location(server_url, path):
    with closing(http.client.HTTPConnection(*get_host_and_port(server_url))) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        location = response.headers["Location"]
        return response.status, location and unquote(location.removeprefix(server_url[:-1]))


@pytest.fixture
def generate_rules(mock_server, run_crawl):
    site = mock_server({"/": build_html("/item?id=1"), "/item?id=1": build_html()})
    crawl = run_crawl(site.url)
    moves = MOVES | {"/loop-a": "/loop-b", "/loop-b": "/loop-a", "/first": "/old.html", "/mail": "mailto:a@example.com"}
    pairs = [(resolve_url(site.url, old), resolve_url(site.url, new)) for old, new in moves.items()]
    return lambda server: "".join(generate_redirect_rules(crawl, pairs, server))


@pytest.mark.skipif(not (NGINX and APACHE), reason="nginx or Apache is not installed.")
@pytest.mark.parametrize("server", ["nginx", "apache", "htaccess"])
def test_rules_real_server_redirects_only_broken_urls(server, generate_rules, tmp_path):
    running = run_nginx(tmp_path, "access_log off;\n" + generate_rules("nginx")) if server == "nginx" else None
    with running or run_apache(generate_rules("apache"), server == "htaccess") as url:
        for old, new in MOVES.items():
            as_browser = get_path_and_query(resolve_url(url, old))
            for spelling in (as_browser, quote(as_browser, safe="/?&=%")):
                assert get_redirect_location(url, spelling) == (301, unquote(new)), spelling
        assert get_redirect_location(url, "/old.html?utm=1") == (301, "/new.html?utm=1")
        assert get_redirect_location(url, "/first") == (301, "/new.html")
        assert {get_redirect_location(url, path) for path in [*UNTOUCHED, "/mail"]} == {(404, None)}


def test_redirects_file_escapes_placeholders_and_splits_parameters(generate_rules):
    lines = [line for line in generate_rules("redirects").splitlines() if not line.startswith("#")]
    assert "/old%20folder/a%20b.html /new%20folder/a%20b.html 301" in lines
    assert "/item id=7 /items/seven 301" in lines
    assert "/item /items/ 301" not in lines  # It would capture /item?id=1.
    assert "/away https://example.com/there?a=b 301" in lines
    assert not any("*" in line or "Cookie:" in line for line in lines)
