"""Gather the files of work/pooled/ into reference.json."""

import json

from citesphere.reference import write_reference
from citesphere.steps.job import Job


def run(job: Job) -> None:
    parts = {part: json.loads(job.input(part).read_bytes()) for part in job.inputs}
    write_reference(job.outputs["reference"], job.settings["pooled_settings"], parts)
