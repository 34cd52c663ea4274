"""Refuse a mistyped gate before `call` starts, which would cost the sample its earlier result."""

from citesphere import store
from citesphere.gates import check_gates
from citesphere.steps.job import Job


def run(job: Job) -> None:
    check_gates(job.settings["gates"], store.load_json(job.input("background"))["antibodies"])
    job.outputs["checked"].touch()
