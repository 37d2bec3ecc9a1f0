#!/usr/bin/env bash
# Fuzzes the named targets, or all of them, one after another: run.sh SECONDS [TARGET...]
#
# A target is targets/NAME.rs, with a feature and a [[bin]] of that name in Cargo.toml. Each line of seeds/NAME.txt is
# an input to start from. An input that panics, hangs or exhausts memory is left in artifacts/NAME.
set -euo pipefail
cd "$(dirname "$0")"
seconds=$1
shift
targets=("$@")
((${#targets[@]})) || mapfile -t targets < <(cargo fuzz list --fuzz-dir .)

# The versions that the product is built with.
cp ../Cargo.lock .
for target in "${targets[@]}"; do
  mkdir -p "corpus/$target"
  if [[ -f seeds/$target.txt ]]; then
    awk -v prefix="corpus/$target/seed-" '{ printf "%s", $0 > (prefix NR) }' "seeds/$target.txt"
  fi
  # Sanitizers need a nightly compiler, and there is no unsafe code for them to check.
  cargo fuzz run --fuzz-dir . --sanitizer none --codegen-units 16 --features "$target" "$target" -- \
    -max_total_time="$seconds" -timeout=20 -max_len=1024
done
