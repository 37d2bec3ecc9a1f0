# Loads a fixed-width export of account balances, saved in Windows-1252.
apiVersion: tranche.dev/v1alpha1
kind: BatchJob
metadata:
  name: import-balances
spec:
  steps:
    - name: prepare
      sql:
        query: create table if not exists balances (account text, holder text, opened date, balance numeric(12, 2))

    - name: load
      reader:
        file:
          path: balances.txt
          encoding: windows-1252
          fixedWidth: {}
          fields:
            - {name: account, range: 1-8}
            - {name: holder, range: 9-28}
            - {name: opened, range: 29-36, type: date, format: "%Y%m%d", nullIf: ["00000000"]}
            - {name: balance, range: 37-46, type: decimal, impliedDecimals: 2}
      writers:
        - postgres: {table: balances}
