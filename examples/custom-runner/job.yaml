# cargo run --bin tranche-runner -- run examples/custom-runner/job.yaml
apiVersion: tranche.dev/v1alpha1
kind: BatchJob
metadata:
  name: import-readings
spec:
  steps:
    - name: prepare
      sql: {query: "create table if not exists readings (meter text, kwh numeric)"}
    - name: load
      reader:
        custom: {name: meter-log, config: {path: meters.log}}
      writers:
        - postgres: {table: readings}
      skip:
        custom: {name: only-fields, config: {fields: [kwh]}}
        limit: 5
