# Loads a file of several record types: each payment gets its batch's number, and nothing is committed unless the
# payments add up to the trailer.
apiVersion: tranche.dev/v1alpha1
kind: BatchJob
metadata:
  name: import-payments
spec:
  steps:
    - name: prepare
      sql:
        query: |
          create table if not exists batches (batch int primary key, purpose text);
          create table if not exists payments (batch int references batches, account text, amount numeric(12, 2));

    - name: load
      reader:
        file:
          path: payments.txt
          recordLength: 20
          records:
            - {name: header, match: "H*"}
            - name: batch
              match: "B*"
              fixedWidth: {}
              fields: [{name: batch, range: 2-5, type: int}, {name: purpose, range: 6-20}]
            - name: payment
              match: "P*"
              parent: batch
              fixedWidth: {}
              fields: [{name: account, range: 2-10}, {name: amount, range: 11-20, type: decimal, impliedDecimals: 2}]
            - name: trailer
              match: "T*"
              fixedWidth: {}
              fields: [{name: total, range: 11-20, type: decimal, impliedDecimals: 2}]
      writers:
        - if: record == "batch"
          postgres: {table: batches}
        - if: record == "payment"
          postgres:
            table: payments
            columns: {batch: parent.batch, account: item.account, amount: item.amount}
      totals:
        paid: 'record == "payment" ? item.amount : 0'
        stated: 'record == "trailer" ? item.total : 0'
        trailers: 'record == "trailer" ? 1 : 0'
      assert:
        - {rule: totals.trailers == 1, message: the file must have one trailer}
        - {rule: totals.paid == totals.stated, message: the payments do not add up to the trailer}
