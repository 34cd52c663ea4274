"""Take one file of work/pooled/ from a frozen reference."""

import json

from citesphere.reference import read_reference
from citesphere.steps.job import Job


def run(job: Job) -> None:
    parts = read_reference(job.input("reference"))["parts"]
    job.outputs["part"].write_text(json.dumps(parts[job.settings["part"]]))
