# Writes the same payments to a file of each format, under out/.
apiVersion: tranche.dev/v1alpha1
kind: BatchJob
metadata:
  name: export-payments
spec:
  parameters:
    - {name: day, type: date, value: "2027-01-04"}
  steps:
    - name: export
      reader:
        file:
          path: payments.csv
          delimited: {}
          fields: [{name: id, type: int}, {name: payee}, {name: amount, type: decimal}, {name: due, type: date}]
      totals: {amount: item.amount}
      writers:
        - file:
            path: out/payments-$(params.day).dat
            fixedWidth: {}
            header: H$(params.day.format('%Y%m%d'))
            footer: T$(string(count).padLeft(6, '0'))$(string(int(totals.amount * 100)).padLeft(12, '0'))
            fields:
              - {name: kind, value: "'D'", range: "1"}
              - {name: id, range: 2-7, pad: "0"}
              - {name: payee, range: 8-27}
              - {name: amount, range: 28-37, pad: "0", impliedDecimals: 2}
              - {name: due, range: 38-43, format: "%y%m%d"}
        - file:
            path: out/payments-$(params.day).csv
            delimited: {delimiter: ";"}
            fields:
              - {name: payee, column: Payee}
              - {name: amount, column: Amount, places: 2, decimalSeparator: ","}
              - {name: due, column: Due, format: "%d.%m.%Y"}
        - file:
            path: out/payments-$(params.day).xml
            xml: {root: Payments, fragment: Payment}
            footer: <Total count="$(count)">$(totals.amount)</Total>
            fields:
              - {name: id, column: "@id"}
              - {name: payee, column: Payee}
              - {name: amount, column: Amount, places: 2}
              - {name: currency, column: Amount/@Ccy, value: "'EUR'"}
        - file: {path: out/payments-$(params.day).json, json: {}}
        - file: {path: out/payments-$(params.day).jsonl, jsonLines: {}}
