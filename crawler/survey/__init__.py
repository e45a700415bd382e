"""The open-web survey: crawls across sites without a browser, and records each page's features."""
