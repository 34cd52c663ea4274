"""Fit all that the samples share, from their digests."""

from citesphere import store
from citesphere.digest import Digest
from citesphere.pooling import pool
from citesphere.steps.job import Job


def run(job: Job) -> None:
    paths = zip(job.settings["samples"], job.inputs["digest"], strict=True)
    digests = {sample: Digest(**store.load(path)) for sample, path in paths}
    batch = job.settings["batch"]
    consensus_samples = batch["consensus_samples"] if batch["correct"] else []
    pooled = pool(digests, job.settings["method"], consensus_samples, **job.settings["background"])
    store.save_json(job.outputs["background"], pooled)
