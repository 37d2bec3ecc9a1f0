//! Reads NACHA and pain.001 files as a bank would, with none of Tranche's code, and panics at any wrong control total.

use std::fs;

use serde_json::Value;

use crate::checkout;

/// A query for what `examples/bank-payments` has marked as sent, in the form of [`rows_of`].
pub const SENT: &str = "select bank, method, name, payee, (amount * case when is_debit then -100 else 100 end)::bigint,
    coalesce(memo, '') from payments join companies on companies.id = company where sent_at is not null
    order by bank, method, company, payments.id";

/// One entry or transaction.
#[derive(Debug, PartialEq)]
pub struct Transfer {
    /// The company whose batch it is in.
    pub company: String,
    /// The other party.
    pub name: String,
    /// Negative for a debit.
    pub cents: i64,
    /// The text of its addenda or remittance information, or nothing.
    pub memo: String,
}

/// The manifest of `examples/bank-payments`, with this entry of `connections` in place of its own.
pub fn example_job(connection: &Value) -> String {
    let manifest = fs::read_to_string(checkout().join("examples/bank-payments/job.yaml")).unwrap();
    let (start, rest) = manifest.split_once("\n  connections:").unwrap();
    format!("{start}\n  connections: [{connection}]{}", &rest[rest.find("\n  steps:").unwrap()..])
}

/// Checks the plain text of a file that the example has delivered at this path, and gives its rows of [`SENT`].
pub fn rows_of(path: &str, text: &str) -> Vec<String> {
    let (bank, _) = path.rsplit('/').next().unwrap().split_once('-').unwrap();
    let (method, transfers) = if path.contains(".ach") { ("ach", read_nacha(text)) } else { ("wire", read_pain(text)) };
    let row = |Transfer { company, name, cents, memo }| format!("{bank}|{method}|{company}|{name}|{cents}|{memo}");
    transfers.into_iter().map(row).collect()
}

/// What a NACHA control record states, in its order.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Control {
    records: i64,
    hash: i64,
    debits: i64,
    credits: i64,
}

impl Control {
    fn add(&mut self, other: Self) {
        self.records += other.records;
        self.hash = (self.hash + other.hash) % 10_000_000_000;
        self.debits += other.debits;
        self.credits += other.credits;
    }

    /// Reads the count that lies between these positions, and the three figures after it.
    fn stated_in(line: &str, first: usize, last: usize) -> Self {
        let after = |from, to| number(line, last + from, last + to);
        Self { records: number(line, first, last), hash: after(1, 10), debits: after(11, 22), credits: after(23, 34) }
    }
}

/// The text at these positions, from 1.
fn field(line: &str, first: usize, last: usize) -> &str {
    &line[first - 1..last]
}

fn number(line: &str, first: usize, last: usize) -> i64 {
    let digits = field(line, first, last);
    assert!(digits.bytes().all(|byte| byte.is_ascii_digit()), "{first}-{last} is no number: {line}");
    digits.parse().unwrap()
}

/// The entries of a NACHA file.
pub fn read_nacha(text: &str) -> Vec<Transfer> {
    let all: Vec<_> = text.lines().collect();
    assert!(text.is_ascii() && all.iter().all(|line| line.len() == 94) && all.len() % 10 == 0, "{text}");
    assert_eq!((field(all[0], 1, 3), field(all[0], 35, 40)), ("101", "094101"));
    let mut lines = all[1..].iter().copied().peekable();
    let (mut transfers, mut file, mut batches) = (Vec::new(), Control::default(), 0);
    while let Some(header) = lines.next_if(|line| line.starts_with('5')) {
        let (mut batch, mut last_trace) = (Control::default(), -1);
        batches += 1;
        assert_eq!(number(header, 88, 94), batches);
        while let Some(entry) = lines.next_if(|line| line.starts_with('6')) {
            let addenda = lines.next_if(|line| line.starts_with('7'));
            assert_eq!(number(entry, 79, 79), i64::from(addenda.is_some()), "{entry}");
            assert!(addenda.is_none_or(|addenda| field(addenda, 88, 94) == field(entry, 88, 94)), "{entry}");
            assert!(std::mem::replace(&mut last_trace, number(entry, 80, 94)) < last_trace, "{entry}");
            let (cents, is_debit) = (number(entry, 30, 39), number(entry, 3, 3) >= 5);
            let (debits, credits) = if is_debit { (cents, 0) } else { (0, cents) };
            batch.add(Control { records: 1 + number(entry, 79, 79), hash: number(entry, 4, 11), debits, credits });
            transfers.push(Transfer {
                company: field(header, 5, 20).trim_end().to_owned(),
                name: field(entry, 55, 76).trim_end().to_owned(),
                cents: credits - debits,
                memo: addenda.map_or("", |addenda| field(addenda, 4, 83).trim_end()).to_owned(),
            });
        }
        let control = lines.next().filter(|line| line.starts_with('8')).expect("a batch ends with its control");
        assert_eq!(Control::stated_in(control, 5, 10), batch, "{control}");
        let repeated = |line, id| [field(line, 2, 4), field(line, id, id + 9), field(line, 80, 94)];
        assert_eq!(repeated(control, 45), repeated(header, 41));
        file.add(batch);
    }
    let control = lines.next().filter(|line| line.starts_with('9')).expect("a file ends with its control");
    assert_eq!((number(control, 2, 7), number(control, 8, 13)), (batches, all.len() as i64 / 10), "{control}");
    assert_eq!(Control::stated_in(control, 14, 21), file, "{control}");
    assert!(lines.len() < 10 && lines.all(|line| line == "9".repeat(94)), "{text}");
    transfers
}

/// The content of an element that has no descendant of its own name.
#[derive(Clone, Copy)]
struct Element<'a>(&'a str);

impl<'a> Element<'a> {
    fn children(self) -> Vec<(&'a str, Self)> {
        let (mut rest, mut children) = (self.0.trim_start(), Vec::new());
        while !rest.is_empty() {
            let (tag, after) = rest.strip_prefix('<').and_then(|rest| rest.split_once('>')).expect("a start tag");
            let name = tag.split(' ').next().unwrap();
            let (content, after) = after.split_once(&format!("</{name}>")).expect("an end tag");
            children.push((name, Self(content)));
            rest = after.trim_start();
        }
        children
    }

    fn all(self, name: &str) -> Vec<Self> {
        self.children().into_iter().filter(|child| child.0 == name).map(|child| child.1).collect()
    }

    fn at(self, path: &str) -> Self {
        path.split('/').fold(self, |parent, name| *parent.all(name).first().unwrap_or_else(|| panic!("no {path}")))
    }

    fn text(self) -> String {
        let references = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")];
        references.iter().fold(self.0.to_owned(), |text, (reference, plain)| text.replace(reference, plain))
    }

    fn cents(self) -> i64 {
        let (whole, fraction) = self.0.split_once('.').filter(|parts| parts.1.len() == 2).expect("two places");
        format!("{whole}{fraction}").parse().unwrap()
    }

    /// Its children must come in this order, as in the schema. One with a `?` may be missing.
    fn check_order(self, order: &str) {
        let mut found: Vec<_> = self.children().into_iter().map(|child| child.0).collect();
        found.dedup();
        let present = |name: &'_ str| name.strip_suffix('?').is_none_or(|name| found.contains(&name));
        let expected = order.split(' ').filter(|name| present(name)).map(|name| name.trim_end_matches('?'));
        assert_eq!(found, expected.collect::<Vec<_>>());
    }

    fn check_totals(self, transfers: &[Transfer]) {
        let stated = (self.at("NbOfTxs").0.parse().unwrap(), self.at("CtrlSum").cents());
        assert_eq!(stated, (transfers.len(), transfers.iter().map(|transfer| transfer.cents).sum()));
    }
}

/// The transactions of a pain.001.001.03 file.
pub fn read_pain(text: &str) -> Vec<Transfer> {
    let (_declaration, document) = text.split_once("?>").unwrap();
    assert!(document.trim_start().starts_with(r#"<Document xmlns="urn:iso:std:iso:20022:tech:xsd:pain.001.001.03">"#));
    let (message, mut transfers) = (Element(document).at("Document/CstmrCdtTrfInitn"), Vec::new());
    message.check_order("GrpHdr PmtInf");
    for batch in message.all("PmtInf") {
        batch.check_order("PmtInfId PmtMtd NbOfTxs CtrlSum ReqdExctnDt Dbtr DbtrAcct DbtrAgt CdtTrfTxInf");
        let start = transfers.len();
        for transaction in batch.all("CdtTrfTxInf") {
            transaction.check_order("PmtId Amt CdtrAgt Cdtr CdtrAcct RmtInf?");
            transfers.push(Transfer {
                company: batch.at("Dbtr/Nm").text(),
                name: transaction.at("Cdtr/Nm").text(),
                cents: transaction.at("Amt/InstdAmt").cents(),
                memo: transaction.all("RmtInf").iter().map(|remittance| remittance.at("Ustrd").text()).collect(),
            });
        }
        batch.check_totals(&transfers[start..]);
    }
    let header = message.at("GrpHdr");
    header.check_order("MsgId CreDtTm NbOfTxs CtrlSum InitgPty");
    header.check_totals(&transfers);
    assert!((1..=35).contains(&header.at("MsgId").0.len()));
    transfers
}
