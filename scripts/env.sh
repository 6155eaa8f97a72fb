# Sourced: puts the tools that setup.sh installs on PATH. They live outside the checkout, so clones share them.
# shellcheck shell=bash
export JOBDECK_CACHE="${JOBDECK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/jobdeck}"
export PATH="$JOBDECK_CACHE/tools/bin:$PATH"
