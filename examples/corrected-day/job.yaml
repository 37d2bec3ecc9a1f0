# Loads one day's payments in place of any that the day already has, so a corrected file can be loaded again.
#   tranche run job.yaml -p day=2027-01-04
#   cp corrected.csv payments-2027-01-04.csv && tranche run job.yaml -p day=2027-01-04 --again
apiVersion: tranche.dev/v1alpha1
kind: BatchJob
metadata:
  name: load-day
spec:
  parameters:
    - {name: day, type: date}
  steps:
    - name: prepare
      sql:
        query: |
          create table if not exists payments (
            day date, id bigint, account text not null, amount numeric(12, 2) not null,
            loaded_at timestamptz default now(), primary key (day, id)
          )

    - name: load
      reader:
        file: {path: payments-$(params.day).csv, delimited: {}}
      writers:
        - postgres:
            table: payments
            replace: {where: {day: params.day}}
