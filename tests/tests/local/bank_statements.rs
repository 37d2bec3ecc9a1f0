//! The examples that load MT940, BAI2 and camt.053 statements, and check their balances.

use std::fs;

use tranche_tests::{Fixture, Outcome, checkout, sample};

fn example(format: &str, file: &str) -> String {
    fs::read_to_string(checkout().join(format!("examples/{format}-statements/{file}"))).unwrap()
}

/// Runs a manifest on this content, as an instance of its own.
fn load(fixture: &Fixture, manifest: &str, content: impl AsRef<[u8]>) -> Outcome {
    let name = format!("in-{}", fastrand::u64(..));
    fixture.write("job.yaml", manifest);
    fixture.write(&name, content);
    fixture.run_with(&["-p", &format!("file={name}")])
}

#[test]
fn mt940_entries_must_lead_to_the_closing_balance() {
    let (fixture, manifest, file) = (Fixture::new(), example("mt940", "job.yaml"), example("mt940", "statements.sta"));
    for (damaged, cause) in [
        (file.replace("D3000,00", "D3000,01"), "line 17: the entries do not lead"),
        (file.replace("RC19,99", "C19,99"), "line 2: the entries do not lead"),
        (file.replace(":64:", ":61:"), "outside any statement"),
        (file[..file.rfind(":62F:").unwrap()].to_owned(), "the file ends inside"),
    ] {
        load(&fixture, &manifest, damaged).exits(1).says(cause);
    }
    load(&fixture, &manifest, file.replace('\n', "\r\n")).exits(0);
    assert_eq!(
        fixture
            .sql("select statement, value_date, amount, type, reference, details from mt940_entries order by amount"),
        [
            "2/1|2027-01-05|-3000.00|NTRF|PAYROLL|Salaries",
            "1/1|2027-01-04|-450.50|NTRF|RENT-JAN//B7A0401|Rent for January, flat 4,\nHarbour Street 12",
            "1/1|2027-01-04|-19.99|NRTI|NONREF|NULL",
            "1/1|2027-01-04|2000.00|NTRF|INV-1041\nACME LTD|Invoice 1041",
        ]
    );
}

#[test]
fn bai2_amounts_and_records_must_add_up_to_the_trailers() {
    let (fixture, manifest, file) = (Fixture::new(), example("bai2", "job.yaml"), example("bai2", "statements.bai"));
    for (damaged, cause) in [
        (file.replace("16,475,60000", "16,475,60001"), "amounts_add_up_to_the_trailer"),
        (file.replace("400,64950", "400,64951"), "amounts_add_up_to_the_trailer"),
        (file.replace("88,INVOICE 1041/\n", ""), "not those that its trailer counts"),
        (file.replace("98,60000", "98,60001"), "the accounts do not add up"),
        (file.replace("99,2874950", "99,2874951"), "the groups do not add up"),
        (file.replace("99,2874950,2,16/\n", ""), "one trailer"),
    ] {
        load(&fixture, &manifest, damaged).exits(1).says(cause);
    }
    load(&fixture, &manifest, file).exits(0);
    assert_eq!(
        fixture.sql("select currency, control_total from bai2_accounts order by account"),
        ["USD|2814950", "CAD|60000"]
    );
    assert_eq!(
        fixture.sql("select * from bai2_entries order by code"),
        [
            "4000123456|2027-01-04|165|250000|B8841|INV-1041|ACH CREDIT, NORTHWIND,INVOICE 1041",
            "4000654321|2027-01-04|301|50000|B8850|NULL|DEPOSIT",
            "4000123456|2027-01-04|475|60000|B8842|1207|NULL",
            "4000123456|2027-01-04|698|4950|NULL|NULL|NULL",
        ]
    );
}

#[test]
fn camt053_entries_must_lead_to_the_closing_balance() {
    let (fixture, manifest, file) =
        (Fixture::new(), example("camt053", "job.yaml"), example("camt053", "statements.xml"));
    load(&fixture, &manifest, file.replace("80.00", "80.01")).exits(1).says("the entries do not lead");
    load(&fixture, &manifest, file).exits(0);
    assert_eq!(
        fixture.sql("select opening, closing, sum(amount) from camt_entries group by 1, 2"),
        ["100.00|-270.50|-370.50"]
    );
}

#[test]
#[ignore = "needs TRANCHE_SAMPLES"]
fn published_statements_load_with_the_examples() {
    let fixture = Fixture::new();
    let read = |name: &str| fs::read(sample(name)).unwrap();
    let facts = |table: &str| {
        fixture
            .sql(&format!("with gone as (delete from {table} returning amount) select count(*), sum(amount) from gone"))
    };
    let manifest = example("mt940", "job.yaml");
    load(&fixture, &manifest, read("statements/rabobank-iban.sta")).exits(0);
    assert_eq!(facts("mt940_entries"), ["4|-70.00"]);
    // The entries of these two do not lead to their closing balances, so they load only without that rule.
    let unchecked = manifest.replace("rule: size(item.balances) == 2 &&", "rule: size(item.balances) == 2 ||");
    for (name, expected) in [("abnamro", "10|-345.93"), ("ing", "7|-45.59")] {
        let file = read(&format!("statements/{name}.sta"));
        load(&fixture, &manifest, &file).failed("BadRecord").says("the entries do not lead");
        load(&fixture, &unchecked, &file).exits(0);
        assert_eq!(facts("mt940_entries"), [expected]);
    }
    for (name, expected) in [("bai2-sample1", "17|640000"), ("bai2-sample2", "4|30950000")] {
        load(&fixture, &example("bai2", "job.yaml"), read(&format!("statements/{name}.txt"))).exits(0);
        assert_eq!(facts("bai2_entries"), [expected]);
    }
    load(&fixture, &example("camt053", "job.yaml"), read("iso20022/camt053.v2.multi.statement.xml")).exits(0);
    assert_eq!(facts("camt_entries"), ["2|1.85"]);
}
