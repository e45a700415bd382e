"""The browser can reach only the hosts that the crawler may contact, whatever a page does."""

import os
import select
import socket
from contextlib import suppress

import psutil
import pytest
from django.conf import settings

from crawler.browser.installation import BrowserInstallation
from crawler.exceptions import CrawlStartError
from crawler.http.network_policy import NetworkPolicy
from tests.privacy.scripts import make_script_response
from tests.support.cli import wait_until
from tests.support.mock_server import EXTERNAL_HOST, PRIVATE_HOST, MockResponse, build_redirect


def start_connecting_site(website, host, port):
    """Start a site whose page tries every kind of connection to `host` and `port`."""
    target = f"http://{host}:{port}"
    html = f"""<link rel=preconnect href={target}><link rel=prefetch href={target}/prefetch>
      <script type=speculationrules>
        {{"prefetch": [{{"urls": ["{target}/a"]}}], "prerender": [{{"urls": ["{target}/b"]}}]}}</script>
      <img src={target}/img><img src=/bounce><iframe src={target}/frame></iframe>
      <script>
        fetch("{target}/fetch"); navigator.sendBeacon("{target}/beacon"); new EventSource("{target}/events");
        open("{target}/popup");
        new WebSocket("ws://{host}:{port}/socket"); new WebTransport("https://{host}:{port}/");
        new Worker("/worker.js"); new SharedWorker("/worker.js"); navigator.serviceWorker.register("/worker.js");
        const peer = new RTCPeerConnection({{iceServers: [{{urls: "stun:{host}:{port}"}},
          {{urls: "turn:{host}:{port}?transport=tcp", username: "a", credential: "b"}}]}});
        peer.createDataChannel(""); peer.setLocalDescription();
        setTimeout(() => document.title = "Tried them all", 1000);
      </script>"""
    worker = make_script_response(f'fetch("{target}/worker"); new WebSocket("ws://{host}:{port}/worker")')
    return website({"/": html, "/worker.js": worker, "/bounce": build_redirect(f"{target}/bounced")})


@pytest.mark.parametrize(
    ("host", "options", "blocked"),
    [(PRIVATE_HOST, {}, ()), (EXTERNAL_HOST, {"external": False}, ()), (EXTERNAL_HOST, {}, [EXTERNAL_HOST])],
)
def test_browser_forbidden_host_receives_no_packets(browser, mock_server, host, options, blocked):
    with socket.create_server((host, 0)) as stream, socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        datagrams.bind(stream.getsockname())
        site = start_connecting_site(mock_server, *stream.getsockname())
        network_policy = NetworkPolicy([EXTERNAL_HOST], [site.url])
        network_policy.blocked_hosts = frozenset(blocked)
        assert browser.visit_site(site.url, options, network_policy).title == "Tried them all"
        assert select.select([stream, datagrams], [], [], 0)[0] == []


def test_browser_allowed_host_receives_requests(browser, mock_server):
    def block_page_load(request):
        wait_until(lambda: expected <= set(other.paths))
        return MockResponse(status=204)

    expected = {"/img", "/bounced", "/fetch", "/socket", "/worker"}
    other = mock_server({"/img": block_page_load, "/*": MockResponse(status=204)}, host=EXTERNAL_HOST)
    browser.visit_site(start_connecting_site(mock_server, EXTERNAL_HOST, other.server_port).url)
    assert expected <= set(other.paths)


def test_browser_speculative_loads_obey_robots_txt(browser, mock_server):
    rules = '{"prefetch": [{"urls": ["/private/a"]}], "prerender": [{"urls": ["/private/b"]}]}'
    html = f"<script type=speculationrules>{rules}</script><script>open('/private/c'); setTimeout('', 1000)</script>"
    site = mock_server({"/": html, "/robots.txt": MockResponse("User-agent: *\nDisallow: /private", type="text/plain")})
    browser.visit_site(site.url)
    assert [path for path in site.paths if path.startswith("/private")] == []


def test_browser_crash_relaunches_and_retries_site(browser, mock_server):
    def kill_browser_once(request):
        site.routes["/"] = "<title>Second try</title>"
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if "--remote-debugging-pipe" in (line := " ".join(child.cmdline())) and "--type=" not in line:
                    assert ("--no-sandbox" in line) == (os.geteuid() == 0)
                    child.kill()

    site = mock_server({"/": kill_browser_once})
    assert browser.visit_site(site.url).title == "Second try"


def test_installation_without_chromium_raises_install_hint(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    for path in ("", str(tmp_path / "chromium")):
        with pytest.raises(CrawlStartError, match="apt install chromium"):
            BrowserInstallation(path, settings.ASSETS).find_executable()
