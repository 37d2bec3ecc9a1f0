#!/usr/bin/env bash
# Checks that the JSON Schema for editors accepts every example, and refuses mistakes.
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
cd "$ROOT"

check() { check-jsonschema --schemafile crds/tranche.schema.json --default-filetype yaml "$@"; }
manifest() { echo "{apiVersion: tranche.dev/v1alpha1, kind: $1, metadata: {name: a}, spec: {$2}}"; }

# refuses KIND SPEC WORDS
refuses() {
  local said
  if said=$(manifest "$1" "$2" | check - 2>&1) || [[ $said != *"$3"* ]]; then
    die "the schema does not refuse {$2} with \"$3\": $said"
  fi
}

check examples/*/job.yaml
manifest JobInstance 'job: a, parameters: {day: "2027-01-02"}' | check -
manifest BatchJob 'steps: [{name: a, pause: {}}], pod: {resources: {limits: {cpu: 1}}}' | check -
refuses JobInstance 'job: a, suspended: true' "'suspended' was unexpected"
refuses BatchJob 'steps: [{name: a, sql: {query: a, arg: [b]}}]' "'arg' was unexpected"
refuses BatchJob 'steps: [{name: a, pause: {}, after: [{step: b, exits: c}]}]' "'exits' was unexpected"
refuses BatchJob 'steps: [{name: a, pause: {}}], pod: {env: [{name: a, valu: b}]}' "'valu' was unexpected"
refuses BatchJob 'steps: [{name: a, pause: {}, chunkSize: 1}]' "'reader' is a dependency"
