# Loads BAI2 bank statements. Nothing is committed unless the amounts and records of each account, and then the groups
# and the file, add up to their trailers.
apiVersion: tranche.dev/v1alpha1
kind: BatchJob
metadata:
  name: import-bai2
spec:
  parameters:
    - {name: file, value: statements.bai}
  steps:
    - name: prepare
      sql:
        query: |
          -- How many values a funds type takes up, if it is the first of these.
          create or replace function bai2_funds(parts text[]) returns int immutable language sql
            return case parts[1] when 'V' then 3 when 'S' then 4 when 'D' then 2 + 2 * parts[2]::int else 1 end;

          -- The sum of an account's balances and summaries: each is a code, an amount, a count and a funds type.
          create or replace function bai2_sum(parts text[]) returns numeric immutable language plpgsql as $$
          begin
            if cardinality(parts) < 2 then return 0; end if;
            return coalesce(nullif(parts[2], '')::numeric, 0) + bai2_sum(parts[4 + bai2_funds(parts[4:]):]);
          end $$;

          -- Amounts are in the currency's smallest unit, as in the file.
          create table if not exists bai2_accounts (
            account text not null, as_of date not null, currency char(3) not null, summary text not null,
            entries_total numeric not null, control_total numeric not null,
            constraint amounts_add_up_to_the_trailer
              check (bai2_sum(string_to_array(summary, ',')) + entries_total = control_total)
          );
          create table if not exists bai2_entries (
            account text not null, as_of date not null, code int not null, amount numeric,
            bank_reference text, customer_reference text, details text
          );

    - name: load
      atomic: true
      reader:
        file:
          path: $(params.file)
          group: {start: account, end: trailer}
          records:
            - {name: fileHeader, match: "01,*"}
            - name: groupHeader
              match: "02,*"
              # A record may leave out its last values.
              delimited: {ragged: true, names: [mark, receiver, sender, status, as_of, time, currency]}
              fields: [{name: as_of}, {name: currency}]
            - name: account
              match: "03,*"
              parent: groupHeader
              fixedWidth: {}
              fields: &line [{name: text, range: 1-}]
            # Entries (16), and the lines that continue the one before them (88).
            - {name: lines, match: "??,*", fixedWidth: {}, fields: *line}
            - name: trailer
              match: "49,*"
              delimited: &trailer {ragged: true, names: [mark, total, count]}
              fields: &totals [{name: total, type: decimal}, {name: count}]
            - {name: groupTrailer, match: "98,*", delimited: *trailer, fields: *totals}
            - {name: fileTrailer, match: "99,*", delimited: *trailer, fields: *totals}
      processors:
        - validate:
            rule: record != 'lines' || item.text.startsWith('88,')
            message: an entry stands outside any account
        # Each line loses its closing slash, and is joined to the lines that continue it.
        - set:
            joined: >-
              record != 'account' ? [] : ([item.text] + item.lines.map(line, line.text))
                .map(text, text.extract('^(.*?)/?$')).join('\n').replace('\n88,', ',').split('\n').map(text, text.split(','))
        - validate:
            rule: >-
              record != 'account' || item.joined.slice(1, 1000000).all(parts, parts[0] == '16')
                && int(item.trailer[0].count.replace('/', '')) == size(item.lines) + 2
            message: the account's records are not those that its trailer counts
        - set:
            head: item.joined[0]
            as_of: date(parent.as_of.substring(0, 6), '%y%m%d')
            entries: >-
              item.joined.slice(1, 1000000).map(parts, cel.bind(rest,
                parts.slice(parts[3] == 'V' ? 6 : parts[3] == 'S' ? 7 : parts[3] == 'D' ? 5 + 2 * int(parts[4]) : 4, 1000000), {
                  'code': int(parts[1]), 'amount': decimal(nullIf(parts[2], '')),
                  'bank': rest[0], 'customer': rest[1], 'details': rest.slice(2, 1000000).join(',').trim()
                }))
      writers:
        - if: record == 'account'
          postgres:
            table: bai2_accounts
            columns:
              account: item.head[1]
              as_of: item.as_of
              currency: coalesce(nullIf(item.head[2], ''), nullIf(parent.currency.replace('/', ''), ''), 'USD')
              summary: item.head.slice(3, 1000000).join(',')
              entries_total: item.entries.map(entry, entry.amount).sum()
              control_total: item.trailer[0].total
        - forEach: item.entries
          postgres:
            table: bai2_entries
            columns:
              account: item.head[1]
              as_of: item.as_of
              code: each.code
              amount: each.amount
              bank_reference: nullIf(each.bank, '')
              customer_reference: nullIf(each.customer, '')
              details: nullIf(each.details, '')
      totals:
        accounts: "record == 'account' ? item.trailer[0].total : 0"
        groups: "record == 'groupTrailer' ? item.total : 0"
        file: "record == 'fileTrailer' ? item.total : 0"
        trailers: "record == 'fileTrailer' ? 1 : 0"
      assert:
        - {rule: totals.trailers == 1, message: the file must have one trailer}
        - {rule: totals.accounts == totals.groups, message: the accounts do not add up to the trailers of their groups}
        - {rule: totals.groups == totals.file, message: the groups do not add up to the trailer of the file}
