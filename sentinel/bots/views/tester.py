from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from sentinel.bots import permissions
from sentinel.bots.forms import RobotsTestForm
from sentinel.bots.robots_suggestions import get_main_robots
from sentinel.bots.robots_tester import ROBOTS_TEST_RESULTS
from sentinel.bots.validators import MAX_TEST_URLS
from sentinel.crawls.permissions import get_principal
from sentinel.reports.query_params import Selection
from sentinel.reports.tables import Table


@require_http_methods(["GET", "HEAD", "POST"])
def show_robots_tester(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        initial = {
            "robots": "".join(
                map(
                    get_main_robots,
                    permissions.get_selected_analyses(get_principal(request), request.GET.getlist("logs"))[:1],
                )
            )
        }
        initial |= {"agent": request.GET["agent"]} if "agent" in request.GET else {}
        return render(request, "bots/tester.html", {"form": RobotsTestForm(initial=initial)})
    form = RobotsTestForm(request.POST)
    if not form.is_valid():
        return render(request, "bots/tester.html", {"form": form}, status=400)
    robots_test = form.build_test()
    table = Table(request, ROBOTS_TEST_RESULTS, robots_test, Selection(size=MAX_TEST_URLS))
    return render(request, "bots/tester.html", {"form": form, "robots_test": robots_test, "table": table})
