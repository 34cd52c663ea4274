#!/usr/bin/env bash
# Install from a wheel and from a git URL (so, the last commit), each in a clean venv, and make the example's report.
source "$(dirname "$0")/common.sh"

install_and_run() {
    echo "Installing from $2"
    python3 -m venv "venv-$1"
    quietly "venv-$1/bin/pip" install --constraint "$root/constraints.txt" "$2"
    example "$1"
    quietly "venv-$1/bin/citesphere" run "$1"
    test -s "$1/results/report.html"
}

quietly git clone "$root" clone
quietly python3 -m pip wheel --no-deps --wheel-dir dist ./clone
install_and_run wheel dist/citesphere-*.whl
install_and_run git "git+file://$root"
venv-git/bin/python "$root/tests/comparing.py" git wheel

echo "Running a module from the git repository"
example module
cat > module/Snakefile << END
configfile: "config/config.yaml"

module citesphere:
    snakefile: gitfile("$root", path="workflow/Snakefile", ref="$(git -C "$root" rev-parse HEAD)")
    config: config

use rule * from citesphere
END
(cd module && quietly ../venv-git/bin/snakemake --cores all)
venv-git/bin/python "$root/tests/comparing.py" module wheel
