# Pays what is due: for each bank a NACHA file of the ACH payments and a pain.001 file of the wires, encrypted, signed
# and delivered over SFTP. README.md says how to run it.
apiVersion: tranche.dev/v1alpha1
kind: BatchJob
metadata:
  name: bank-payments
spec:
  parameters:
    - {name: day, type: date}
  timeZone: America/New_York
  connections:
    - name: bank
      sftp:
        host: sftp.bank.example
        user: acme
        hostKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA
        privateKey: {secretKeyRef: {name: sftp, key: key}}
  steps:
    # A payment that comes later waits for the next instance, so a restart writes the same files.
    - name: claim
      sql:
        query: |
          with claimed as (update payments set claimed_by = $1::uuid where claimed_by is null and due <= $2)
          select now() as claimed_at, count(*) as unsent from payments where claimed_by is not null and sent_at is null
        args: [instance.id, params.day]

    # A higher run would otherwise complete without the payments that a failed one has claimed.
    - name: confirm
      if: instance.run > 1 && steps.claim.outputs.unsent > 0
      pause: {message: another instance has claimed payments and not sent them. This one would leave them out}

    - name: send
      after: [claim, confirm]
      reader:
        postgres:
          query: |
            select p.*, row_number() over (partition by bank, method order by company, p.id) as trace,
              b.name as bank_name, b.routing as bank_routing,
              c.name as company_name, c.tax_id, c.account as company_account
            from payments p join banks b on b.code = p.bank join companies c on c.id = p.company
            where claimed_by = $1::uuid
          args: [instance.id]
          # This order keeps each company's payments together.
          key: [company, id]
      totals:
        debits: "item.is_debit ? item.amount : 0"
        credits: "item.is_debit ? 0 : item.amount"
        hash: int(item.routing.substring(0, 8))
        addenda: "item.memo == null ? 0 : 1"
      writers:
        - if: item.method == 'ach'
          file:
            path: sftp://bank/~/incoming/$(item.bank)-$(params.day).ach.pgp
            encrypt:
              to: {secretKeyRef: {name: pgp, key: theirs}}
              signWith: {secretKeyRef: {name: pgp, key: ours}}
            fixedWidth: {}
            encoding: us-ascii
            headerFields:
              - {value: "'101'", range: 1-3}
              - {name: bank_routing, range: 5-13}
              - {value: "'1123456789'", range: 14-23}
              - {value: steps.claim.outputs.claimed_at, range: 24-33, format: "%y%m%d%H%M"}
              - {value: "'A094101'", range: 34-40}
              - {name: bank_name, range: 41-63}
              - {value: "'ACME HOLDINGS'", range: 64-86}
              - {value: "instance.id.substring(0, 8)", range: 87-94}
            groups:
              # A batch for each company.
              - by: item.company
                headerFields:
                  - {value: "'5200'", range: 1-4}
                  - {name: company_name, range: 5-20}
                  - {name: tax_id, range: 41-50}
                  - {value: "'CCD'", range: 51-53}
                  - {value: "'PAYMENT'", range: 54-63}
                  - {value: params.day, range: 70-75, format: "%y%m%d"}
                  - {value: "'1'", range: "79"}
                  - {value: "first.bank_routing.substring(0, 8)", range: 80-87}
                  - {value: number, range: 88-94, pad: "0"}
                footerFields:
                  - {value: "'8200'", range: 1-4}
                  - {value: count + totals.addenda, range: 5-10, pad: "0"}
                  - {value: totals.hash % 10000000000, range: 11-20, pad: "0"}
                  - {value: totals.debits, range: 21-32, pad: "0", impliedDecimals: 2}
                  - {value: totals.credits, range: 33-44, pad: "0", impliedDecimals: 2}
                  - {name: tax_id, range: 45-54}
                  - {value: "first.bank_routing.substring(0, 8)", range: 80-87}
                  - {value: number, range: 88-94, pad: "0"}
              # An addenda record after each entry that has a memo.
              - by: item.id
                if: item.memo != null
                footerFields:
                  - {value: "'705'", range: 1-3}
                  - {name: memo, range: 4-83}
                  - {value: "'0001'", range: 84-87}
                  - {name: trace, range: 88-94, pad: "0"}
            fields:
              - {value: "item.is_debit ? '627' : '622'", range: 1-3}
              - {name: routing, range: 4-12}
              - {name: account, range: 13-29}
              - {name: amount, range: 30-39, pad: "0", impliedDecimals: 2}
              - {name: id, range: 40-54, align: Left}
              - {name: payee, range: 55-76}
              - {value: "item.memo == null ? 0 : 1", range: "79"}
              - {value: "item.bank_routing.substring(0, 8)", range: 80-87}
              - {name: trace, range: 88-94, pad: "0"}
            footerFields:
              - {value: "'9'", range: "1"}
              - {value: groupCount, range: 2-7, pad: "0"}
              - {value: ceil((count + totals.addenda + 2 * groupCount + 2) / 10), range: 8-13, pad: "0"}
              - {value: count + totals.addenda, range: 14-21, pad: "0"}
              - {value: totals.hash % 10000000000, range: 22-31, pad: "0"}
              - {value: totals.debits, range: 32-43, pad: "0", impliedDecimals: 2}
              - {value: totals.credits, range: 44-55, pad: "0", impliedDecimals: 2}
              - {value: "' '", range: 56-94}
            padTo: {lines: 10, with: "9"}

        - if: item.method == 'wire'
          file:
            path: sftp://bank/~/incoming/$(item.bank)-$(params.day).xml.pgp
            encrypt:
              to: {secretKeyRef: {name: pgp, key: theirs}}
              signWith: {secretKeyRef: {name: pgp, key: ours}}
            xml:
              root: Document/CstmrCdtTrfInitn
              fragment: CdtTrfTxInf
              xmlns: urn:iso:std:iso:20022:tech:xsd:pain.001.001.03
            headerFields:
              - {column: GrpHdr/MsgId, value: "instance.id.substring(0, 23) + '-' + string(number)"}
              - {column: GrpHdr/CreDtTm, value: steps.claim.outputs.claimed_at, format: "%Y-%m-%dT%H:%M:%S%:z"}
              - {column: GrpHdr/NbOfTxs, value: count}
              - {column: GrpHdr/CtrlSum, value: totals.credits, places: 2}
              - {column: GrpHdr/InitgPty/Nm, value: "'ACME HOLDINGS'"}
            groups:
              - by: item.company
                element: PmtInf
                headerFields:
                  - {column: PmtInfId, value: "instance.id.substring(0, 23) + '-' + string(first.id)"}
                  - {column: PmtMtd, value: "'TRF'"}
                  - {column: NbOfTxs, value: count}
                  - {column: CtrlSum, value: totals.credits, places: 2}
                  - {column: ReqdExctnDt, value: params.day}
                  - {column: Dbtr/Nm, name: company_name}
                  - {column: DbtrAcct/Id/Othr/Id, name: company_account}
                  - {column: DbtrAgt/FinInstnId/ClrSysMmbId/MmbId, name: bank_routing}
            fields:
              - {column: PmtId/EndToEndId, name: id}
              - {column: Amt/InstdAmt, name: amount, places: 2}
              - {column: Amt/InstdAmt/@Ccy, value: "'USD'"}
              - {column: CdtrAgt/FinInstnId/ClrSysMmbId/MmbId, name: routing}
              - {column: Cdtr/Nm, name: payee}
              - {column: CdtrAcct/Id/Othr/Id, name: account}
              - {column: RmtInf/Ustrd, name: memo}

    - name: record
      sql:
        query: update payments set sent_at = now() where claimed_by = $1::uuid
        args: [instance.id]
