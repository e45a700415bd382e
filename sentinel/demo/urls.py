from django.urls import path

from sentinel.demo import views

urlpatterns = [
    path("demo/", views.start_demo, name="demo"),
    path("demo/site/", views.show_demo_page, name="demo-site"),
    path("demo/site/<path:page>", views.show_demo_page, name="demo-page"),
]
