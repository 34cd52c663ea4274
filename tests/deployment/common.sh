# Shared by the deployment checks, which take minutes and so are not among the tests.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH
cd "$scratch"

# example NAME: a copy of the bundled example in the scratch folder.
example() {
    mkdir -p "$1/config" "$1/resources"
    cp "$root"/config/{config.yaml,samples.tsv} "$1/config"
    cp -r "$root/resources/example" "$1/resources"
}

# quietly COMMAND...: show its output only if it fails.
quietly() {
    "$@" > "$scratch/output" 2>&1 || { tail -n 80 "$scratch/output"; exit 1; }
}

# run_example NAME [SNAKEMAKE OPTIONS]
run_example() {
    example "$1"
    echo "Running the example: $*"
    quietly snakemake --snakefile "$root/Snakefile" --directory "$@"
}
