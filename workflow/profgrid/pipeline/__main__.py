"""`python -m profgrid.pipeline JOB [INPUT [FILE...]]`: one of Snakemake's jobs, run in the study.

INPUT is the job's settings, and the files are its outputs. A job that captures or converts needs only its name.
"""

import sys

from profgrid.pipeline.forkserver.client import hand_over

if __name__ == "__main__":
    if (status := hand_over(sys.argv[1:])) is None:
        from profgrid.pipeline.jobs.dispatch import run_job
        from profgrid.startup import skip_needless_work

        skip_needless_work()
        status = run_job(*sys.argv[1:])
    raise SystemExit(status)
