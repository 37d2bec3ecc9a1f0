# Loads MT940 bank statements. A statement is one item, and loads only if its entries lead from its opening balance to
# its closing balance.
apiVersion: tranche.dev/v1alpha1
kind: BatchJob
metadata:
  name: import-mt940
spec:
  parameters:
    - {name: file, value: statements.sta}
  steps:
    - name: prepare
      sql:
        query: |
          create table if not exists mt940_entries (
            account text not null, statement text not null, value_date date not null, amount numeric(15, 2) not null,
            currency char(3) not null, type text, reference text, details text
          )

    - name: load
      atomic: true
      reader:
        file:
          path: $(params.file)
          group: {start: statement, end: closing}
          records:
            - {name: statement, match: ":20:*", fixedWidth: {}, fields: [{name: id, range: 5-}]}
            - {name: account, match: ":25:*", fixedWidth: {}, fields: [{name: id, range: 5-}]}
            - {name: sequence, match: ":28*", fixedWidth: {}, fields: [{name: text, range: 4-}]}
            - name: opening
              match: ":60?:*"
              fixedWidth: {}
              fields: &balance
                - {name: mark, range: "6"}
                - {name: currency, range: 13-15}
                - {name: amount, range: 16-}
            - {name: closing, match: ":62?:*", fixedWidth: {}, fields: *balance}
            # An entry (:61:) and its details (:86:) may go on over lines that have no tag.
            - {name: lines, match: "*", fixedWidth: {}, fields: [{name: text, range: 1-, trim: false}]}
      processors:
        # The lines between statements are the bank's envelope.
        - filter: record == 'statement' || item.text.startsWith(':61:')
        - validate: {rule: record == 'statement', message: an entry stands outside any statement}
        - set:
            entries: >-
              item.lines.map(line, '\n' + line.text).join('').split('\n:61:').slice(1, 1000000).map(text, {
                'day': date(text.substring(0, 6), '%y%m%d'),
                'amount': decimal(text.extract(r'^\d+R?[CD][A-Z]?(\d+(?:,\d+)?)'), ',')
                  * {'C': 1, 'RD': 1, 'D': -1, 'RC': -1}[text.extract(r'^\d+(R?[CD])')],
                'type': text.extract(r'^[^,]*,\d*([A-Z].{3})'),
                'reference': text.extract(r'(?s)^[^,]*,\d*[A-Z].{3}(.*?)(?:\n:86:|$)'),
                'details': text.extract(r'(?s)\n:86:(.*)')
              })
            balances: >-
              (item.opening + item.closing).map(balance,
                decimal(balance.amount.extract(r'^(\d+(?:,\d+)?),?$'), ',') * {'C': 1, 'D': -1}[balance.mark])
        - validate:
            rule: size(item.balances) == 2 && item.balances[0] + item.entries.map(entry, entry.amount).sum() == item.balances[1]
            message: the entries do not lead from the opening balance to the closing balance
      writers:
        - forEach: item.entries
          postgres:
            table: mt940_entries
            columns:
              account: item.account[0].id
              statement: item.sequence[0].text.extract(':(.*)')
              value_date: each.day
              amount: each.amount
              currency: item.opening[0].currency
              type: each.type
              reference: each.reference
              details: each.details
      totals: {statements: "1"}
      assert: [{rule: totals.statements > 0, message: the file has no statement}]
