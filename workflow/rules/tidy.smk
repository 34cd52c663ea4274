rule tidy:
    """Move results that this config and sheet no longer produce to results/removed/."""
    input:
        provenance=PLAN.provenance,
    output:
        listing="work/results.json",
    log:
        "logs/tidy.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(200),
        runtime=minutes(5),
    params:
        settings=step("tidy", results=commands.results_among(TARGETS.values())),
        command=command,
    shell:
        STEP
