"""Authentication, users and API tokens."""
