//! Reads NACHA files and writes them again. No control record, padding, batch number or addenda number is read.

use tranche_tests::{Fixture, bank_files::read_nacha, sample};

const JOB: &str = r#"
steps:
- name: head
  reader:
    file:
      path: in.ach
      recordLength: 94
      records:
      - {name: head, match: "1*", fixedWidth: {ragged: true}, fields: [{name: text, range: 1-94}]}
      - {name: other, match: "*", fixedWidth: {}}
  totals: {text: max(item.text)}
  writers: [{file: {path: head.json, json: {}, overwrite: true}}]
- name: copy
  chunkSize: 7
  reader:
    file:
      path: in.ach
      recordLength: 94
      group: {start: entry}
      records:
      - name: batch
        match: "5*"
        fixedWidth: {}
        fields:
        - {name: class, range: 2-4}
        - {name: company, range: 5-40}
        - {name: id, range: 41-50}
        - {name: terms, range: 51-79}
        - {name: origin, range: 80-87}
        - {name: key, range: 88-94}
      - name: entry
        match: "6*"
        parent: batch
        fixedWidth: {}
        fields:
        - {name: code, range: 2-3, type: int}
        - {name: bank, range: 4-11, type: int}
        - {name: account, range: 12-29}
        - {name: amount, range: 30-39, type: decimal, impliedDecimals: 2}
        - {name: reference, range: 40-54}
        - {name: receiver, range: 55-76}
        - {name: kind, range: 77-78}
        - {name: trace, range: 80-94}
      - {name: addenda, match: "7*", fixedWidth: {ragged: true}, fields: [{name: text, range: 2-83}]}
      - {name: other, match: "*", fixedWidth: {}}
  processors:
  - filter: record == 'entry'
  - set: {batch: parent}
  totals:
    hash: item.bank
    debits: "item.code % 10 >= 5 ? item.amount : 0"
    credits: "item.code % 10 < 5 ? item.amount : 0"
    addenda: size(item.addenda)
  writers:
  - file:
      path: out.ach
      overwrite: true
      fixedWidth: {}
      headerFields: [{value: steps.head.outputs.text, range: 1-94}]
      groups:
      - by: parent.key
        headerFields:
        - {value: "'5' + first.batch.class", range: 1-4}
        - {value: first.batch.company, range: 5-40}
        - {value: first.batch.id, range: 41-50}
        - {value: first.batch.terms, range: 51-79}
        - {value: first.batch.origin, range: 80-87}
        - {value: number, range: 88-94, pad: "0"}
        footerFields:
        - {value: "'8' + first.batch.class", range: 1-4}
        - {value: count + groupCount, range: 5-10, pad: "0"}
        - {value: totals.hash % 10000000000, range: 11-20, pad: "0"}
        - {value: totals.debits, range: 21-32, pad: "0", impliedDecimals: 2}
        - {value: totals.credits, range: 33-44, pad: "0", impliedDecimals: 2}
        - {value: first.batch.id, range: 45-54}
        - {value: first.batch.origin, range: 80-87}
        - {value: number, range: 88-94, pad: "0"}
      - by: item.trace
        if: size(item.addenda) > 0
        footerFields:
        - {value: "'7' + first.addenda[0].text", range: 1-83}
        - {value: count, range: 84-87, pad: "0"}
        - {value: first.trace.substring(8), range: 88-94}
      fields:
      - {value: "'6'", range: "1"}
      - {name: code, range: 2-3}
      - {name: bank, range: 4-11, pad: "0"}
      - {name: account, range: 12-29}
      - {name: amount, range: 30-39, pad: "0", impliedDecimals: 2}
      - {name: reference, range: 40-54}
      - {name: receiver, range: 55-76}
      - {name: kind, range: 77-78, align: Right}
      - {value: size(item.addenda), range: "79"}
      - {name: trace, range: 80-94}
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
"#;

/// A file's records at their full length, whether or not it has line ends, trailing blanks and padding.
fn records(text: &str) -> Vec<String> {
    let records = text.lines().flat_map(|line| line.as_bytes().chunks(94));
    let mut records: Vec<_> = records.map(|record| format!("{:94}", str::from_utf8(record).unwrap())).collect();
    records.resize(records.len().next_multiple_of(10), "9".repeat(94));
    records
}

fn assert_written_again(fixture: &Fixture, name: &str, text: &str, entries: usize) {
    fixture.write("in.ach", text);
    fixture.named_job(name, JOB);
    fixture.run().exits(0);
    let written = fixture.read("out.ach");
    assert_eq!(written.lines().collect::<Vec<_>>(), records(text), "{name}");
    assert_eq!(read_nacha(&written).len(), entries);
}

#[test]
#[ignore = "needs TRANCHE_SAMPLES"]
fn the_public_nacha_files_are_written_again_with_the_same_records() {
    let fixture = Fixture::new();
    for (name, entries) in [("web-debit", 6), ("two-micro-deposits", 6), ("ppd-debit", 1), ("ppd-debit-fixedLength", 1)]
    {
        let text = std::fs::read_to_string(sample(&format!("ach/{name}.ach"))).unwrap();
        assert_written_again(&fixture, &name.to_lowercase(), &text, entries);
    }
}

#[test]
fn a_nacha_file_whose_entry_hash_overflows_is_written_again_with_the_same_records() {
    let batch = |number: u8| format!("5200{:36}1123456789CCDPAYMENT         270104   112345678{number:07}\n", "ACME");
    let entry = |code: u8, addenda: u8, trace: u32| {
        format!("6{code}999999992{:17}0000012345{trace:<15}{:24}{addenda}12345678{trace:07}\n", "4400", "BIRCH")
    };
    let control = |figures: &str, number: u8| format!("8200{figures}1123456789{:25}12345678{number:07}\n", "");
    let text = [
        "101 12345678011234567892701040930A094101NORTH RIVER BANK       ACME HOLDINGS\n".to_owned(),
        batch(1),
        (1..=101).map(|trace| entry(22, 0, trace)).collect(),
        control(concat!("000101", "0099999899", "000000000000", "000001246845"), 1),
        batch(2),
        entry(27, 1, 102) + &format!("705{:80}00010000102\n", "INV 12") + &entry(22, 0, 103),
        control(concat!("000003", "0199999998", "000000012345", "000000012345"), 2),
        concat!("9", "000002", "000011", "00000104", "0299999897", "000000012345", "000001259190\n").to_owned(),
    ];
    let fixture = Fixture::new();
    assert_written_again(&fixture, "full", &text.concat(), 103);
    assert!(fixture.read("out.ach").lines().last().unwrap().starts_with("9000002"), "110 records need no padding");

    let total = concat!("9", "000001", "000001", "00000001", "0099999999", "000000000000", "000000012345\n");
    let of_batch = control(concat!("000001", "0099999999", "000000000000", "000000012345"), 1);
    assert_written_again(&fixture, "short", &format!("{}{}{}{of_batch}{total}", text[0], batch(1), entry(22, 0, 1)), 1);
}
