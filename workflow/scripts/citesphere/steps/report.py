"""Write the report."""

from citesphere.report.page import render
from citesphere.steps.job import Job
from citesphere.summaries.overview import Overview
from citesphere.summaries.records import load_record


def run(job: Job) -> None:
    page = render(load_record(job.input("overview"), Overview), job.input("figures"), job.settings)
    job.outputs["report"].write_text(page, encoding="utf-8")
