"""A user's control of page roles and sampling."""
