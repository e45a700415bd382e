"""Link issues, suggested fixes, redirect rules and file patches."""
