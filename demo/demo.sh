#!/usr/bin/env bash
# Plays the story of a load that fails on a bad line and resumes once that is fixed:
#
#   demo.sh BINARIES
#
# BINARIES is the folder that holds tranche and tranche-operator. TRANCHE_DEMO_ROWS sets the file's length.
set -euo pipefail
source "$(dirname "$0")/../scripts/lib/common.sh"
(($# == 1)) || usage
BINARIES=$(realpath "$1")
cd "$ROOT"
# Pods read the file as another user.
umask 022

ROWS=${TRANCHE_DEMO_ROWS:-3000000}
BAD_LINE=$((ROWS * 3 / 5))
JOB=import-trades
MANIFEST=examples/trades/job.yaml
COUNT='select count(*) as trades from trades'

heading() {
  if [[ -t 1 ]]; then printf '\n\033[1m%s\033[0m\n' "$*"; else printf '\n%s\n' "$*"; fi
}

# Prints a command as it would be typed.
prompt() {
  local word line='$'
  for word in "$@"; do
    if [[ $word == *[^[:alnum:]/.=,:_-]* ]]; then line+=" '$word'"; else line+=" $word"; fi
  done
  echo "$line"
}

show() {
  prompt "$@"
  "$@"
}

# expect TEXT COMMAND...: shows the command, and ends the demo unless its output has the text.
expect() {
  local output
  prompt "${@:2}"
  output=$("${@:2}")
  echo "$output"
  grep -qwF -- "$1" <<< "$output" || die "expected $1 in that output"
}

write_trades() {
  heading "Here are $ROWS trades. One has no quantity, and line $BAD_LINE has a letter in its price."
  awk -v rows="$ROWS" -v empty=$((ROWS / 4)) -v typo=$BAD_LINE -f demo/trades.awk > "$1"
  show sed -n "1,3p;${BAD_LINE}p" "$1"
}

mend_trades() {
  heading "Fix the line."
  show sed -i "${BAD_LINE}s/5O/50/" "$1"
}

if provider=$(tests/cluster/cluster.sh provider); then
  source demo/on-cluster.sh
  play_on_cluster "$provider"
else
  source demo/without-cluster.sh
  play_without_cluster
fi
