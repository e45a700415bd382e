import io

import networkx as nx
import pytest

from tests.support.mock_server import build_html, build_redirect, build_response


class MapClient:
    """A crawl's map through the API, with nodes named by their paths."""

    def __init__(self, client, crawl):
        self.client, self.crawl, self.api = client, crawl, f"/api/crawls/{crawl.pk}/"

    def get_node_key(self, path):
        return self.crawl.url + path[1:] if path.startswith("/") else path

    def get(self, path_suffix, **parameters):
        response = self.client.get(self.api + path_suffix, parameters)
        assert response.status_code == 200, response.content
        return response.getvalue() if response.streaming else response.json()

    def get_nodes(self, **view):
        return {self.get_path(node["key"]): node for node in self.get("map/", **view)["nodes"]}

    def get_parents(self, **view):
        nodes = self.get_nodes(**view)
        paths = {node["id"]: path for path, node in nodes.items()}
        return {path: paths.get(node.get("parent")) for path, node in nodes.items()}

    def post_edit(self, **body):
        body.setdefault("version", self.get("map/edits/")["version"])
        return self.client.post(self.api + "map/edits/", body, content_type="application/json")

    def apply_edit(self, node, target=None, **fields):
        fields = {name: self.get_node_key(value) if name == "parent" else value for name, value in fields.items()}
        ends = {"node": self.get_node_key(node)} | ({"target": self.get_node_key(target)} if target else {})
        response = self.post_edit(changes=[ends | {"field": name, "value": value} for name, value in fields.items()])
        assert response.status_code == 200, response.content

    def export_graph(self, **parameters):
        graph = nx.read_graphml(io.BytesIO(self.get("graph.graphml", **parameters)))
        return nx.relabel_nodes(
            graph, {id: self.get_path(data.get("url", data["label"])) for id, data in graph.nodes.items()}
        )

    def get_path(self, key):
        return key.replace(self.crawl.url, "/") if key.startswith(self.crawl.url) else key


@pytest.fixture
def open_map(authenticated_client):
    return lambda crawl: MapClient(authenticated_client, crawl)


@pytest.fixture
def club_site(mock_server):
    return mock_server(
        {
            "/": build_html("/news/", "/teams/", "/old", title="Home | Club") + "<img src=/logo.png>",
            "/news/": build_html("/", "/news/cup", "/news/agm", title="News | Club"),
            "/news/cup": build_html("/news/", "/teams/first", title="Cup final | Club", text="a trophy"),
            "/news/agm": build_html("/news/", "/gone", "http://outside.invalid/", title="Meeting | Club"),
            "/teams/": build_html("/", "/teams/first", "/teams/youth", title="Teams | Club"),
            "/teams/first": build_html("/teams/", title="First team | Club"),
            "/teams/youth": build_html("/teams/youth/camp", title="Youth | Club"),
            "/teams/youth/camp": build_html(title='<b>Camp & "fun" \x0b| Club'),
            "/old": build_redirect("/news/"),
            "/logo.png": build_response("x", "image/png"),
        }
    )


@pytest.fixture
def club(open_map, run_crawl, club_site):
    return open_map(run_crawl(club_site.url, external=False, keyword="trophy"))
