#!/usr/bin/env bash
# Lints the chart, tries its values schema, and has promtool check the alerts and the dashboard's queries.
set -euo pipefail
source "$(dirname "$0")/../../scripts/lib/common.sh"
HERE=$ROOT/tests/chart
chart=("$ROOT/charts/tranche" --set image.repository=tranche)

# example LANGUAGE [PAGE]: the first such block of a page of the manual, or of that on monitoring.
example() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`\$/q;/^\`/!p}" "$ROOT/docs/${2:-monitoring}.md"; }

helm lint --quiet --strict "${chart[@]}"
helm lint --quiet --strict "${chart[@]}" --values <(example yaml)
helm lint --quiet --strict "${chart[@]}" --values "$HERE/everything.yaml"
helm lint --quiet --strict "${chart[@]}" --set postgresql.enabled=false --set repository.existingSecret=repository

for mistake in replica=2 retention=3m logFormat=xml 'namespaces={Payments}' monitoring.alerts.enable=true; do
  if answer=$(helm template "${chart[@]}" --set "$mistake" 2>&1) || [[ $answer != *"specifications of the schema"* ]]; then
    die "the values schema lets $mistake pass"
  fi
done

# binds_everyone HELM_OPTION...
binds_everyone() { [[ $(helm template "${chart[@]}" "$@") == *system:authenticated* ]]; }
binds_everyone || die "the chart does not let tenants reach their records"
! binds_everyone --kube-version v1.33.4-gke.1036000 || die "GKE would refuse the chart"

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

# The manual's kustomization, with a job that names its generated Secret.
cp -r "$ROOT/charts/kustomize" tranche
example yaml gitops > kustomization.yaml
echo postgres://db > warehouse.url
echo '{apiVersion: tranche.dev/v1alpha1, kind: BatchJob, metadata: {name: job},
  spec: {connections: [{name: db, secretKeyRef: {name: warehouse, key: url}}]}}' > job.yaml
(($(kubectl kustomize | grep -cE 'name: warehouse-[a-z0-9]{10}$') == 2)) || die "Kustomize leaves a Secret's name as it is"
