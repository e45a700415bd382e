"""Credentials, form login and session renewal."""
