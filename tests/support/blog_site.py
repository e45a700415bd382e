"""A blog whose template generates further URLs for each post."""

from tests.support.mock_server import build_response

FEED_PATTERN, REPLY_PATTERN = "{page}/feed/", "{page}?replytocom=*"
POST_PATHS = [f"/{name}/" for name in ("apple", "bean", "carrot", "dill", "endive", "fig", "grape", "hop")]


def build_page(title, body, head=""):
    return f"<!doctype html><title>{title}</title>{head}<nav><a href='/'>Home</a></nav><main>{body}</main>"


def add_post(routes, path, body=""):
    head = f"<link rel=canonical href='{path}'><link rel=alternate type=application/rss+xml href='{path}feed/'>"
    replies = [f"{path}?replytocom={number}" for number in (1, 2)]
    links = "".join(f"<a rel=nofollow href='{reply}'>Reply</a>" for reply in replies)
    routes |= dict.fromkeys([path, *replies], build_page(path, f"Notes on {path} {body} {links}", head))
    routes[f"{path}feed/"] = build_response("<rss></rss>", "application/rss+xml")


def build_blog_routes():
    """The first post has a dead link, an address and a keyword. The last is linked only from the second list page."""
    links = [f"<a href='{path}'>Post</a>" for path in POST_PATHS]
    routes = {
        "/": build_page("Blog", "<a href='/news/'>News</a> <a href='/about'>About</a>"),
        "/about": build_page("About", "Who we are"),
        "/news/": build_page("News", "".join(links[:-1]) + "<a href='/news/page/2/'>Older</a>"),
        "/news/page/2/": build_page("News, page 2", links[-1] + "<a href='/old-archive'>Archive</a>"),
    }
    add_post(routes, POST_PATHS[0], "<a href='/gone'>tulip</a> ann@example.com")
    for path in POST_PATHS[1:]:
        add_post(routes, path)
    return routes
