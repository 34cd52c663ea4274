#!/usr/bin/env bash
# Run the example in the environment of envs/, and compare it with a plain run. Needs snakemake and conda on PATH.
source "$(dirname "$0")/common.sh"

run_example plain --cores 2
run_example conda --cores 2 --sdm conda --printshellcmds
grep -q "Activating conda environment" output
grep -q "python -P .*__main__.py" output && ! grep -q "/python[0-9.]* -P " output || { echo "A job left conda."; exit 1; }
# The two environments have other versions of the numerical libraries.
python "$root/tests/comparing.py" conda plain 1e-4
