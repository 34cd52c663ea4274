usage:
  mandatory-flags:
    desc: Install the citesphere package beside Snakemake first; docs/install.md says how.
    flags: ""
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
