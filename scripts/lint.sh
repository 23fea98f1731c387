#!/bin/bash
# The checks that need no build, on every file that git tracks or would track.
#   lint.sh check     reports every problem, and fails if there is one
#   lint.sh format    rewrites the files in the project's format
set -euo pipefail
[[ $# == 1 && $1 =~ ^(check|format)$ ]] || { echo "usage: $0 check|format" >&2; exit 2; }
cd "$(dirname "$0")/.."

# on PATHSPEC... -- COMMAND... runs the command with the matching files as its last arguments.
on() {
    local pathspecs=() file
    while [[ $1 != -- ]]; do pathspecs+=("$1"); shift; done
    shift
    git ls-files -z --cached --others --exclude-standard -- "${pathspecs[@]}" |
        while IFS= read -rd '' file; do [[ ! -e $file ]] || printf '%s\0' "$file"; done |
        xargs -0 -r "$@"
}

format() {
    on '*.cpp' '*.h' -- clang-format-19 -i
    on '*.py' -- "$ruff" check --quiet --select I --fix
    on '*.py' -- "$ruff" format --quiet
    npm --prefix web run --silent format
}

check() {
    local failed=()
    on '*.cpp' '*.h' -- clang-format-19 --dry-run --Werror || failed+=("clang-format (make format)")
    on '*.py' -- "$ruff" format --quiet --diff || failed+=("ruff format (make format)")
    on '*.py' -- "$ruff" check --quiet || failed+=("ruff check")
    on '*.py' ':!tests' -- mypy --strict --no-error-summary || failed+=(mypy)
    on '*.sh' '*.bash' .ci/run 'packaging/debian/p*' packaging/lab/init -- shellcheck --severity=warning || failed+=(shellcheck)
    npm --prefix web run --silent lint || failed+=("biome (make format)")
    npm --prefix web run --silent types || failed+=(tsc)
    [[ ${#failed[@]} == 0 ]] || { printf 'failed: %s\n' "${failed[@]}" >&2; exit 1; }
}

scripts/install-packages.sh lint
scripts/install-web.sh
ruff=$(scripts/conda-tool.sh ruff)
"$1"
