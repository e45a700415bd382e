from django.urls import path

from sentinel.core.api import build_resource_routes
from sentinel.search.metasearch import api, source_api, source_views, views

urlpatterns = [
    path("search/engines/", views.start_meta_search, name="meta-searches"),
    path("search/engines/<int:search_id>/", views.show_results, name="meta-search"),
    path("search/engines/<int:search_id>/map/", views.show_results_map, name="meta-search-map"),
    path("search/engines/<int:search_id>/delete/", views.delete_meta_search, name="meta-search-delete"),
    path("crawls/<int:crawl_id>/search/source/", views.add_site_search, name="site-source"),
    path("search/sources/", source_views.list_sources, name="search-sources"),
    path("search/sources/new/", source_views.edit_source, name="search-source-new"),
    path("search/sources/export/", source_views.download_sources, name="search-sources-export"),
    path("search/sources/import/", source_views.upload_sources, name="search-sources-import"),
    path("search/sources/<int:source_id>/", source_views.edit_source, name="search-source"),
    path("search/sources/<int:source_id>/delete/", source_views.delete_source, name="search-source-delete"),
    path("api/search/sources/file/", source_api.SourceFileView.as_view(), name="api-sources-file"),
    *build_resource_routes("search/engines", api.MetaSearchViewSet, "meta-search"),
    *build_resource_routes("search/sources", source_api.SourceViewSet, "source"),
    path("api/crawls/<int:crawl_id>/search/source/", source_api.SiteSourceView.as_view(), name="api-site-source"),
]
