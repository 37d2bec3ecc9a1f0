# Put a copy of payments.csv into inbox/, before or after `tranche run job.yaml`.
apiVersion: tranche.dev/v1alpha1
kind: BatchJob
metadata:
  name: import-payments
spec:
  steps:
    - name: prepare
      sql: {query: "create table if not exists payments (id int, amount numeric(12,2))"}
    - name: arrive
      after: []
      wait: {path: inbox/*.csv, unchangedFor: 1s, timeout: 2h}
    - name: load
      after: [prepare, arrive]
      reader: {file: {path: inbox/*.csv, delimited: {}}}
      writers: [{postgres: {table: payments}}]
      skip: {errors: [parse]}
      exitCodes:
        - {if: step.read == 0, code: NO WORK}
        - {if: step.skipped > 0, code: COMPLETED WITH SKIPS}
    - name: warn
      after: [{step: load, exit: "*SKIPS"}]
      command: [echo, "skipped: $(steps.load.skipped)"]
    - name: total
      after: [load]
      if: steps.load.written > 0
      sql: {query: select sum(amount) as amount from payments}
    - name: archive
      after: [load, warn, total]
      move: {from: inbox/*.csv, to: archive/}
  finally:
    - name: notify
      command: [echo, "$(job.phase), total $(coalesce(steps.total.outputs.amount, 0))"]
