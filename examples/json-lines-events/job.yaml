# Loads a log of events. The keys are the fields, and the table gives their types.
apiVersion: tranche.dev/v1alpha1
kind: BatchJob
metadata:
  name: import-events
spec:
  steps:
    - name: prepare
      sql:
        query: create table if not exists events (at timestamptz not null, kind text not null, details jsonb)

    - name: load
      reader:
        file: {path: events.jsonl, jsonLines: {}}
      writers:
        - postgres: {table: events}
      # The third line was cut short.
      skip: {errors: [parse], limit: 1}
