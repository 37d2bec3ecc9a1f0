# Every night: waits for the day's payments, loads them on two pods through a Python program, reports, archives and
# notifies. The claim `inbox` holds fees.py and a folder inbox/. Without a cluster:
#   mkdir inbox && cp payments.csv inbox/payments-2027-01-01.csv && tranche run job.yaml -p day=2027-01-01
apiVersion: tranche.dev/v1alpha1
kind: BatchJob
metadata:
  name: nightly
spec:
  parameters:
    - {name: day, type: date}
  schedule: {cron: "0 0 * * *", parameter: day, since: "2027-01-01", inOrder: true}
  steps:
    - name: prepare
      sql:
        query: |
          create table if not exists payments (
            id bigint, account text, amount numeric(12, 2) check (amount > 0), fee numeric(12, 2), day date
          );
          create table if not exists alerts (day date, message text)

    - name: arrive
      after: []
      wait: {path: inbox/payments-$(params.day).csv, unchangedFor: 1s, timeout: 6h}

    - name: load
      after: [prepare, arrive]
      partition: {count: 4, pods: 2}
      reader:
        file:
          path: inbox/payments-$(params.day).csv
          delimited: {}
          fields:
            - {name: id, type: int}
            - {name: account}
            - {name: amount, type: decimal}
      processors:
        - exec: {command: [python3, fees.py]}
        - set: {day: params.day}
      writers:
        - postgres: {table: payments}
      skip: {errors: [parse, constraint], limit: 100}
      exitCodes:
        - {if: step.read == 0, code: NO WORK}
        - {if: step.skipped > 0, code: COMPLETED WITH SKIPS}

    - name: alert-empty
      after: [{step: load, exit: NO WORK}]
      sql: {query: "insert into alerts values ($1, 'no payments')", args: [params.day]}

    - name: alert-skips
      after: [{step: load, exit: "*SKIPS"}]
      sql: {query: "insert into alerts values ($1, $2::bigint || ' skipped')", args: [params.day, steps.load.skipped]}

    - name: report
      after: [load]
      if: steps.load.written > 0
      reader:
        postgres:
          query: select account, count(*) as payments, sum(amount) as amount, sum(fee) as fees from payments where day = $1 group by 1
          args: [params.day]
          key: [account]
      writers:
        - file: {path: reports/$(params.day).csv, delimited: {}}

    - name: archive
      after: [load, alert-empty, alert-skips, report]
      move: {from: inbox/payments-$(params.day).csv, to: archive/}

  finally:
    - name: notify
      command: [python3, -c, "import sys; print(*sys.argv[1:], file=open('notifications.log', 'a'))", $(params.day), $(job.phase)]

  pod:
    image: python:3-slim
    volumes: [{name: data, persistentVolumeClaim: {claimName: inbox}}]
    volumeMounts: [{name: data, mountPath: /data}]
