# Keeps every version of each customer, from a daily export of all of them.
#   tranche run job.yaml -p day=2027-01-04 && tranche run job.yaml -p day=2027-01-05
apiVersion: tranche.dev/v1alpha1
kind: BatchJob
metadata:
  name: track-customers
spec:
  parameters:
    - {name: day, type: date}
  steps:
    - name: prepare
      sql:
        query: |
          create table if not exists customers (
            id int, name text, city text, valid_from date, valid_to date, primary key (id, valid_from)
          )

    - name: load
      reader:
        file: {path: customers-$(params.day).csv, delimited: {}}
      writers:
        - postgres:
            table: customers
            replace:
              key: [id]
              history: {from: valid_from, to: valid_to, at: params.day}
