"""Views for sign-in, account settings and user management."""
