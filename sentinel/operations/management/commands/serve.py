from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser

from sentinel.accounts.administrator import get_local_administrator
from sentinel.accounts.login_links import create_sign_in_path
from sentinel.accounts.management.utils import save_origin
from sentinel.core.management import CRAWLS_PER_WORKER, SentinelCommand, make_integer_parser

_STANDALONE_CRAWL_SLOTS = 50  # In effect, Limits.max_concurrent_crawls applies.
_WILDCARD_ADDRESSES = ("0.0.0.0", "::")


class Command(SentinelCommand):
    help = "Start the web app and its worker, and print a link that signs you in."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("--host", default="127.0.0.1", metavar="H", help="The address to listen on. Default: 127.0.0.1.")
        add(
            "--port",
            default=8000,
            type=make_integer_parser(0, 65535),
            metavar="N",
            help="0 picks a free one. Default: 8000.",
        )
        add(
            "--crawls",
            type=make_integer_parser(0, 1000),
            default=CRAWLS_PER_WORKER if settings.REDIS_URL else _STANDALONE_CRAWL_SLOTS,
            metavar="N",
            help="Maximum concurrent crawls in this process. In a cluster, 0 leaves all work to the workers.",
        )

    def handle(self, *args: Any, **arguments: Any) -> None:
        from sentinel.operations.memory import limit_heap_arenas
        from sentinel.operations.web_server import create_web_server
        from sentinel.operations.worker import run_worker

        if not arguments["crawls"] and not settings.REDIS_URL:
            raise CommandError("With --crawls 0 and no REDIS_URL, no worker would run jobs.")
        limit_heap_arenas()
        host = arguments["host"].strip().strip("[]")
        try:
            server = create_web_server(host, arguments["port"])
        except (OSError, ValueError) as error:
            hint = "Choose another --host or --port."
            raise CommandError(f"Cannot listen on {host}:{arguments['port']}: {error}. {hint}") from None
        url_host = "127.0.0.1" if host in _WILDCARD_ADDRESSES else f"[{host}]" if ":" in host else host
        settings.ALLOWED_HOSTS.append(url_host)
        origin = f"http://{url_host}:{getattr(server, 'effective_port', None) or server.effective_listen[0][1]}"
        if settings.HTTPS or host in _WILDCARD_ADDRESSES:
            origin = settings.BASE_URL or origin
        save_origin(origin)
        with run_worker(arguments["crawls"], serves_pages=True):
            self.stdout.write(f"Open this link to sign in: {origin}{create_sign_in_path(get_local_administrator())}")
            self.stdout.flush()
            self.stderr.write("It works once, for 15 minutes. `sentinel link` prints another.", str)
            if host in _WILDCARD_ADDRESSES and not settings.BASE_URL:
                self.stderr.write("To use another host name, set SENTINEL_BASE_URL to its URL.", str)
            server.run()
