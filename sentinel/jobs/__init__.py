"""Background jobs: job types, leases, subprocesses and periodic work."""
