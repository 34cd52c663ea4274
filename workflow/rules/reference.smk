# A part that is already on disk as the reference has it gets no rule, so nothing that follows from it runs again.
if PLAN.parts_to_extract:

    rule extract:
        """Take one pooled file from the frozen reference."""
        input:
            reference=users_files([SETTINGS["reference"]]),
            provenance=PLAN.provenance,
        output:
            part="work/pooled/{part}.json",
        log:
            "logs/extract/{part}.log",
        wildcard_constraints:
            part=commands.any_of(PLAN.parts_to_extract),
        localrule: True
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=memory(200, per_input_mb=10),
            runtime=minutes(5, per_input_gb=20),
        params:
            settings=step(
                "extract",
                part=lambda wildcards: wildcards.part,
                change=lambda wildcards: PLAN.parts_to_extract[wildcards.part],
            ),
            command=command,
        shell:
            STEP


rule reference:
    """Gather all that is pooled across samples."""
    input:
        **PLAN.pooled_files(),
    output:
        reference="results/reference.json",
    log:
        "logs/reference.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(200, per_input_mb=10),
        runtime=minutes(5, per_input_gb=20),
    params:
        settings=step("reference", pooled_settings=PLAN.pooled_settings),
        command=command,
    shell:
        STEP


TARGETS["reference"] += made_by(rules.reference) + list(PLAN.pooled_files().values())
