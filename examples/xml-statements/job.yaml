# Loads the entries of bank statements, each with the account that its statement names.
apiVersion: tranche.dev/v1alpha1
kind: BatchJob
metadata:
  name: import-statements
spec:
  steps:
    - name: prepare
      sql:
        query: |
          create table if not exists entries (
            account text not null, booked date not null, amount numeric(14, 2) not null, currency char(3), note text
          )

    - name: load
      reader:
        file:
          path: statements.xml
          xml: {fragments: [Entry]}
          fields:
            - {name: account, column: ../Account/Id}
            - {name: booked, type: date}
            - {name: amount, type: decimal}
            - {name: currency, column: Amount/@Ccy}
            - {name: note, required: false}
      writers:
        - postgres: {table: entries}
