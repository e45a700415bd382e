from sentinel.jobs import hookspecs as job_hooks
from sentinel.reports.derived import precompute_results

job_hooks.run_maintenance.register(precompute_results)
