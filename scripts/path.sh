#!/usr/bin/env bash
# Prints a PATH on which the programs of setup.sh are found:
#
#   export PATH=$(scripts/path.sh)
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
echo "$PATH"
