"""Pool every sample's results for scanpy and for Seurat."""

from citesphere.export.pooled import write_mudata
from citesphere.export.seurat import write_seurat
from citesphere.steps.job import Job


def run(job: Job) -> None:
    results = dict(zip(job.settings["samples"], job.inputs["results"], strict=True))
    rna = dict(zip(results, job.inputs["rna"], strict=True)) if job.inputs.get("rna") else {}
    write_mudata(job.outputs["mudata"], results, rna)
    write_seurat(job.outputs["seurat"], job.outputs["mudata"], job.threads)
