#!/usr/bin/env bash
# Lints the chart, tries its values schema, and has promtool check the alerts and the dashboard's queries.
set -euo pipefail
source "$(dirname "$0")/../../scripts/lib/common.sh"
HERE=$ROOT/tests/chart
chart=("$ROOT/charts/tranche" --set image.repository=tranche)

# example LANGUAGE: the first such block of the manual's page on monitoring.
example() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`\$/q;/^\`/!p}" "$ROOT/docs/monitoring.md"; }

helm lint --quiet --strict "${chart[@]}"
helm lint --quiet --strict "${chart[@]}" --values <(example yaml)
helm lint --quiet --strict "${chart[@]}" --values "$HERE/everything.yaml"
helm lint --quiet --strict "${chart[@]}" --set postgresql.enabled=false --set repository.existingSecret=repository

for mistake in replica=2 retention=3m logFormat=xml 'namespaces={Payments}' monitoring.alerts.enable=true; do
  if answer=$(helm template "${chart[@]}" --set "$mistake" 2>&1) || [[ $answer != *"specifications of the schema"* ]]; then
    die "the values schema lets $mistake pass"
  fi
done

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
helm template "${chart[@]}" --namespace tranche-system --values "$HERE/everything.yaml" \
  --show-only templates/alerts.yaml | sed '1,/^spec:/d' > alerts.yaml
{
  echo 'groups: [{name: dashboard, rules: ['
  sed -nE 's/.__(range|rate_interval)/5m/g; s/.*"expr": ("([^"\\]|\\.)*").*/{record: panel, expr: \1},/p' \
    "$ROOT/charts/tranche/files/dashboard.json"
  echo "{record: manual, expr: '$(example promql)'}]}]"
} > dashboard.yaml
cp "$HERE/alerts.test.yaml" .
promtool check rules --lint=none alerts.yaml dashboard.yaml
promtool test rules alerts.test.yaml
