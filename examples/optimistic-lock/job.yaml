# Applies payments to accounts that other clients change at the same time, and locks none of them while it reads.
apiVersion: tranche.dev/v1alpha1
kind: BatchJob
metadata:
  name: apply-payments
spec:
  steps:
    - name: prepare
      sql:
        query: |
          create table if not exists accounts (id int primary key, balance numeric(12, 2) not null, version int not null);
          insert into accounts values (1, 100, 1), (2, 50, 1), (3, 0, 1) on conflict do nothing
    - name: apply
      reader:
        file:
          path: payments.csv
          delimited: {}
          fields: [{name: account, type: int}, {name: amount, type: decimal}]
      processors:
        - lookup:
            query: select balance, version from accounts where id = $1
            args: [item.account]
      writers:
        - postgres:
            sql:
              query: update accounts set balance = $1, version = version + 1 where id = $2 and version = $3
              args: [item.balance + item.amount, item.account, item.version]
      retry: {errors: [noRows, transient], maxAttempts: 3, backoff: {initial: 10ms}}
      skip: {errors: [noRows], limit: 5}
