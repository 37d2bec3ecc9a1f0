# Makes the table of exchange rates equal to the day's file, unless that is cut off or lacks rows. Readers see
# yesterday's rates until the step completes.
#   tranche run job.yaml -p day=2027-01-04 && tranche run job.yaml -p day=2027-01-05
apiVersion: tranche.dev/v1alpha1
kind: BatchJob
metadata:
  name: refresh-rates
spec:
  parameters:
    - {name: day, type: date}
  steps:
    - name: prepare
      sql:
        query: create table if not exists rates (currency text primary key, rate numeric(12, 6) check (rate > 0))

    - name: load
      reader:
        file:
          path: rates-$(params.day).txt
          records:
            - name: rate
              match: "R*"
              fixedWidth: {}
              fields: [{name: currency, range: 2-4}, {name: rate, range: 5-16, type: decimal, impliedDecimals: 6}]
            - name: trailer
              match: "T*"
              fixedWidth: {}
              fields: [{name: count, range: 2-7, type: int}]
      writers:
        - if: record == "rate"
          postgres: {table: rates, replace: {maxShrink: "25%"}}
      totals:
        rates: 'record == "rate" ? 1 : 0'
        stated: 'record == "trailer" ? item.count : 0'
        trailers: 'record == "trailer" ? 1 : 0'
      assert:
        - {rule: totals.trailers == 1, message: the file must have one trailer}
        - {rule: totals.rates == totals.stated, message: the file does not have as many rates as its trailer says}
