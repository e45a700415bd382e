from typing import cast

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST, require_safe

from crawler.exceptions import InvalidOptionsError
from sentinel.crawls import services
from sentinel.crawls.services import create_crawl
from sentinel.demo.hosts import GARDEN, START_URL
from sentinel.demo.site import build_response

_OPTIONS = {"keyword": "compost", "concurrency": 2, "max_urls": 100}
_RATES = (0, 10, 5, 2, 1, 0.5)  # The first rate that the user's limits allow is used.


@require_POST
def start_demo(request: HttpRequest) -> HttpResponse:
    for rate in _RATES:
        try:
            crawl = create_crawl(cast(User, request.user), START_URL, _OPTIONS | {"rate": rate}, "Demo Garden")
        except InvalidOptionsError as error:
            error_message = " ".join(error.option_errors.values())
        else:
            services.enqueue_crawl(crawl)
            return redirect(crawl)
    messages.error(request, error_message)
    return redirect("home")


@require_safe
def show_demo_page(request: HttpRequest, page: str = "") -> HttpResponse:
    """Serve the demo `page` to a browser, because the demo's host name resolves only in the crawler."""
    return build_response(GARDEN, f"/{page}", request.GET.urlencode())
