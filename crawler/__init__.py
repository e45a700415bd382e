"""The crawl engine: asynchronous Python without Django. It takes crawl options and produces records."""

__version__ = "0.1.0"
