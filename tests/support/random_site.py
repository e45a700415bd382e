"""Random sites with cycles, shortcuts, redirects, dead links and nofollow pages."""

import random
import time

from tests.support.mock_server import build_html, build_redirect, build_response


def generate_random_routes(seed, size=40, delay=0.0):
    rng = random.Random(seed)
    names = ["/", *(f"/{''.join(rng.choices('abcdefgh', k=6))}" for _ in range(size - 1))]
    routes = {}
    for index, name in enumerate(names):
        roll = rng.random() if index else 1
        next_name = names[(index + 1) % size]
        hrefs = [rng.choice(names) + rng.choice(["", "", "#here", "#lost"]) for _ in range(rng.randint(1, 3))]
        html = build_html(next_name, *hrefs, title=name, text=f"<b id=here>{name[1:] or 'home'}@example.com</b>")
        if roll < 0.1:
            routes[name] = build_redirect(rng.choice(names))
        elif roll < 0.18:
            routes[name] = "<meta name=robots content=nofollow>" + html
        elif roll < 0.28:
            routes[name] = html + f"<iframe src={rng.choice(names)}></iframe><img src={name}.png>"
            routes[f"{name}.png"] = build_response("x", "image/png")
        elif roll > 0.33:
            routes[name] = html
    return {path: _make_delayed_route(route, rng.random() * delay) for path, route in routes.items()}


def _make_delayed_route(route, seconds):
    return lambda request: time.sleep(seconds) or route
