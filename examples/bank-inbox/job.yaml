# Loads each file that a bank leaves on its SFTP server: a ZIP of CSV files such as payments.csv, each with a trailer,
# encrypted to our key and signed with the bank's. Put in your server's host, user and hostKey, and make the two Secrets:
#   kubectl create secret generic bank --from-file=id_ed25519
#   kubectl create secret generic pgp --from-file=ours --from-file=theirs
# Without a cluster, with those files in secrets/bank/ and secrets/pgp/:
#   tranche run job.yaml --secrets secrets
apiVersion: tranche.dev/v1alpha1
kind: BatchJob
metadata:
  name: bank-inbox
spec:
  parameters: [{name: file}]
  connections:
    - name: bank
      sftp:
        host: sftp.bank.example
        user: acme
        hostKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f
        privateKey: {secretKeyRef: {name: bank, key: id_ed25519}}
  inbox:
    path: sftp://bank/~/outgoing/*.zip.pgp
    parameter: file
    done: sftp://bank/~/outgoing/done/
    rejected: sftp://bank/~/outgoing/rejected/
  steps:
    - name: prepare
      sql:
        query: |
          create table if not exists payments (
            reference text not null, account text not null, amount numeric(12, 2) not null, booked date not null,
            file text not null
          )

    # A step with `assert` is atomic, so a file with a bad record or a wrong total commits nothing, and is rejected whole.
    - name: load
      reader:
        file:
          path: $(params.file)
          decrypt:
            key: {secretKeyRef: {name: pgp, key: ours}}
            signedBy: {secretKeyRef: {name: pgp, key: theirs}}
          records:
            - {name: payment, match: "*", delimited: {header: true}}
            - {name: trailer, match: "TOTAL,*", delimited: {names: [label, total]}}
      processors: [{set: {file: params.file}}]
      writers: [{if: record == 'payment', postgres: {table: payments}}]
      totals: {paid: decimal(item.amount), stated: decimal(item.total), trailers: "record == 'trailer' ? 1 : 0"}
      assert: [{rule: totals.trailers > 0 && totals.paid == totals.stated, message: the trailer is missing or wrong}]
