# Loads the entries of ISO 20022 camt.053 statements, each with its statement's balances. A condition tells the opening
# balance from the closing one. Nothing is committed unless each statement's entries lead from the one to the other.
apiVersion: tranche.dev/v1alpha1
kind: BatchJob
metadata:
  name: import-camt053
spec:
  parameters:
    - {name: file, value: statements.xml}
  steps:
    - name: prepare
      sql:
        query: |
          create table if not exists camt_entries (
            account text not null, statement text not null, opening numeric not null, closing numeric not null,
            booked date, amount numeric not null, currency char(3) not null
          )

    - name: load
      atomic: true
      reader:
        file:
          path: $(params.file)
          xml: {fragments: [Stmt]}
          fields:
            - {name: statement, column: Id}
            - {name: account, column: Acct/Id/IBAN}
            - {name: opening, type: decimal, column: "Bal[Tp/CdOrPrtry/Cd='OPBD']/Amt"}
            - {name: opening_mark, column: "Bal[Tp/CdOrPrtry/Cd='OPBD']/CdtDbtInd"}
            - {name: closing, type: decimal, column: "Bal[Tp/CdOrPrtry/Cd='CLBD']/Amt"}
            - {name: closing_mark, column: "Bal[Tp/CdOrPrtry/Cd='CLBD']/CdtDbtInd"}
            - {name: entries, type: json, column: Ntry, default: "[]"}
      processors:
        - set:
            opening: "item.opening * {'CRDT': 1, 'DBIT': -1}[item.opening_mark]"
            closing: "item.closing * {'CRDT': 1, 'DBIT': -1}[item.closing_mark]"
            entries: >-
              item.entries.map(entry, {
                'booked': entry.BookgDt.Dt,
                'amount': decimal(entry.Amt['#text'], '.') * {'CRDT': 1, 'DBIT': -1}[entry.CdtDbtInd],
                'currency': entry.Amt['@Ccy']
              })
        - validate:
            rule: item.opening + item.entries.map(entry, entry.amount).sum() == item.closing
            message: the entries do not lead from the opening balance to the closing balance
      writers:
        - forEach: item.entries
          postgres:
            table: camt_entries
            columns:
              account: item.account
              statement: item.statement
              opening: item.opening
              closing: item.closing
              booked: each.booked
              amount: each.amount
              currency: each.currency
