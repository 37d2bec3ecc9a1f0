//! Files that pyarrow has written.

use std::fs;

use serde_json::json;
use tranche_tests::{Fixture, wait_for};

use super::{TO_TABLE, init, job, pyarrow, run};

/// A table with a value and a null of each type.
pub(super) const EVERY_TYPE: &str = r#"
columns = dict(
    flag=(True, pa.bool_()), tiny=(-128, pa.int8()), u32=(2**32 - 1, pa.uint32()), u64=(2**64 - 1, pa.uint64()),
    big=(-2**63, pa.int64()), single=(1.5, pa.float32()), double=(0.1, pa.float64()),
    price=(D('-1234.50'), pa.decimal128(9, 2)), wide=(D('9' * 28 + '.' + '0' * 9 + '1'), pa.decimal128(38, 10)),
    day=(date(1, 1, 1), pa.date32()), clock=(time(13, 30, 0, 500), pa.time64('us')),
    local=(datetime(9999, 12, 31, 23, 59, 59, 999999), pa.timestamp('us')),
    instant=(datetime(1969, 12, 31, 23, 59, 59, 1000, timezone.utc), pa.timestamp('ms', 'Europe/Oslo')),
    nanos=(-1, pa.timestamp('ns', 'UTC')), text=(' é\n', pa.string()), blob=(b'\x00\xff\\', pa.binary()),
    id=(uuid.UUID(int=255).bytes, pa.uuid()), doc=('{"a": 1.10}', pa.json_()), numbers=([1, None], pa.list_(pa.int32())),
    grid=([[1], [], None], pa.list_(pa.list_(pa.int64()))), rates=([('b', D('0.10')), ('a', None)], pa.map_(pa.string(), pa.decimal128(5, 2))),
    lines=([{'n': 1, 'tags': ['x']}, None, {'n': None, 'tags': []}], pa.list_(pa.struct([('n', pa.int64()), ('tags', pa.list_(pa.string()))]))),
    nothing=(None, pa.null()))
table = pa.table({name: pa.array([value, None], kind) for name, (value, kind) in columns.items()})
"#;

const TRADES: &str = "
def trades(path, ids, **options):
    notes = [f'note {n}' for n in ids]
    pq.write_table(pa.table({'id': ids, 'note': notes}), path, **options)
";

#[test]
fn every_type_loads_exactly_whatever_the_codec_and_the_version_of_pages() {
    let fixture = Fixture::new();
    let script = "
table = table.append_column('huge', pa.array([D('-0.' + '0' * 49 + '1'), None], pa.decimal256(60, 50)))
for n, codec in enumerate(['snappy', 'gzip', 'brotli', 'zstd', 'lz4', 'none']):
    pq.write_table(table, f'{n}.parquet', compression=codec, data_page_version=['1.0', '2.0'][n % 2], use_dictionary=n < 3,
        store_decimal_as_integer=n == 4, write_page_checksum=True, use_compliant_nested_type=n != 5)";
    pyarrow(&fixture, &[EVERY_TYPE, script].concat());
    init(&fixture, "0.parquet");
    fixture.write("job.yaml", fixture.read("job.yaml").replace("\"0.parquet\"", "'*.parquet'"));
    fixture.run().completed("12/12/0/0");
    let expected = [
        "t|-128|4294967295|18446744073709551615|-9223372036854775808|1.5|0.1|-1234.50",
        "9999999999999999999999999999.0000000001|0001-01-01|13:30:00.0005|9999-12-31 23:59:59.999999",
        "1969-12-31 23:59:59.001+00|1969-12-31T23:59:59.999999999Z| é\n|\\x00ff5c|00000000-0000-0000-0000-0000000000ff",
        r#"{"a": 1.10}|{1,NULL}|[[1], [], null]|{"a": null, "b": 0.10}"#,
        r#"[{"n": 1, "tags": ["x"]}, null, {"n": null, "tags": []}]|NULL"#,
        &format!("-0.{}1|6", "0".repeat(49)),
    ];
    let rows = fixture
        .sql("set timezone = utc; select (t).*, n from (select t, count(*) n from t group by t) g order by flag");
    assert_eq!(rows, [expected.join("|"), "NULL|".repeat(24) + "6"]);
    fixture.tranche(&["preview", "job.yaml"]).exits(0).says("18446744073709551615");
}

#[test]
fn skipped_records_come_out_as_json_lines_that_load_once_they_are_fixed() {
    let fixture = Fixture::new();
    fixture
        .sql("create table t (id int check (id > 0), name text, blob bytea, doc jsonb, at timestamp, price numeric)");
    let script = r#"pq.write_table(pa.table({'Id': [1, -2, 3], 'name': [b'a', b'b', b'c'], 'blob': [b'\xff'] * 3,
    'doc': ['{"a": 1}'] * 3, 'at': pa.array([0, 0, 2**62], pa.timestamp('us')), 'price': [D('0.10')] * 3}), 'in')"#;
    pyarrow(&fixture, script);
    run(&fixture, "job", "in", "", TO_TABLE).failed("BadRecord").says("in record ");
    run(&fixture, "job", "in", "", &format!("{TO_TABLE}, skip: {{errors: [parse, constraint], limit: 2}}"))
        .completed("3/1/0/2");
    let raw = fixture.tranche(&["skips", "job.yaml", "-o", "raw"]).exits(0).stdout;
    fixture.write("fixed", raw.replace(":-2", ":2").replace("4611686018427387904", "\"1970-01-01\""));
    fixture.named_job(
        "again",
        &format!("steps: [{{name: a, reader: {{file: {{path: fixed, jsonLines: {{}}}}}}, {TO_TABLE}}}]"),
    );
    fixture.run().completed("2/2/0/0");
    let row = |id| format!(r#"{id}|\xff|{{"a": 1}}|1970-01-01 00:00:00|0.10"#);
    assert_eq!(fixture.sql("table t"), ["1|a", "2|b", "3|c"].map(row));
}

#[test]
fn partitions_take_row_groups_and_a_killed_load_goes_on_in_a_corrected_file() {
    let fixture = Fixture::new();
    fixture.sql("create table t (id int check (id > 0), note text)");
    let script = "trades('in', [*range(1, 90), -90, *range(90, 301)], row_group_size=40)
trades('reversed', list(range(300, 0, -1)))
trades('corrected', list(range(1, 301)), row_group_size=1000, compression='zstd')";
    pyarrow(&fixture, &[TRADES, script].concat());
    job(&fixture, "job", "in", "", &format!("{TO_TABLE}, chunkSize: 7, partition: {{count: 3}}"));
    fixture.run_and_kill_after(6);
    fixture.run().failed("BadRecord").says("in record 90");
    fs::rename(fixture.path("reversed"), fixture.path("in")).unwrap();
    fixture.run().failed("InputChanged");
    fs::rename(fixture.path("corrected"), fixture.path("in")).unwrap();
    fixture.run().completed("300/300/0/0");
    assert_eq!(fixture.sql("select count(*), count(distinct id) from t where note = 'note ' || id"), ["300|300"]);
}

#[test]
fn a_damaged_or_encrypted_file_says_so_and_a_column_that_is_not_read_does_no_harm() {
    let fixture = Fixture::new();
    fixture.sql("create table t (id int, note text)");
    let script = "
import base64, pyarrow.parquet.encryption as pe
trades('whole', list(range(100)), row_group_size=50, compression='none', write_page_checksum=True, write_statistics=False)
whole = open('whole', 'rb').read()
open('flipped', 'wb').write(whole.replace(b'note 77', b'note 11'))
open('cut', 'wb').write(whole[:-100])
class Keys(pe.KmsClient):
    def wrap_key(self, key, name): return base64.b64encode(key)
for name, plain in [('locked', False), ('column', True)]:
    config = pe.EncryptionConfiguration(footer_key='f', column_keys={'c': ['note']}, plaintext_footer=plain)
    keys = pe.CryptoFactory(lambda _: Keys()).file_encryption_properties(pe.KmsConnectionConfig(), config)
    trades(name, [1, 2], encryption_properties=keys)";
    pyarrow(&fixture, &[TRADES, script].concat());
    let cases = [
        ("flipped", "flipped record 51: column note: is damaged: a page does not match its checksum"),
        ("cut", "cut: is cut off"),
        ("locked", "locked: is encrypted"),
        ("column", "column note: is encrypted"),
    ];
    for (file, words) in cases {
        run(&fixture, file, file, "", TO_TABLE).failed("InputUnreadable").says(words);
    }
    run(&fixture, "flipped", "flipped", "fields: [{name: id}]", TO_TABLE).completed("100/100/0/0");
    run(&fixture, "column", "column", "fields: [{name: id}]", TO_TABLE).completed("2/2/0/0");
}

#[test]
fn a_large_row_group_and_many_large_pages_are_read_within_the_memory_budget() {
    let fixture = Fixture::new();
    let script = "
long = pa.table({'note': ['x' * 50_000] * 4_000})
pq.write_table(long, 'long', use_dictionary=False, write_batch_size=8, compression='zstd')
wide = {f'c{c}': [f'{c} {n} ' + 'x' * 9_000 if n % 9 else None for n in range(100)] for c in range(100)}
wide = pa.table({**wide, 'tags': [[note, None] if note else [] for note in wide['c0']]})
pq.write_table(wide, 'wide', compression='zstd')";
    pyarrow(&fixture, script);
    let writer = "writers: [{file: {path: out, jsonLines: {}, fields: [{name: c99}, {name: tags}]}}]";
    for (name, rest) in [("long", format!("processors: [{{filter: 'false'}}], {writer}")), ("wide", writer.to_owned())]
    {
        job(&fixture, name, name, "", &rest);
        let process = fixture.start("after-rename=return(freeze)");
        wait_for("the end of the step", || process.is_frozen());
        assert!(process.peak_memory() < 64 << 20, "{name}: {}", process.peak_memory());
        fs::rename(fixture.path("out"), fixture.path("read")).unwrap();
    }
    let line = |n: u32| {
        let note = |column| (!n.is_multiple_of(9)).then(|| format!("{column} {n} {}", "x".repeat(9_000)));
        json!({"c99": note(99), "tags": note(0).map_or(json!([]), |note| json!([note, null]))}).to_string() + "\n"
    };
    assert!(fixture.read("read") == (0..100).map(line).collect::<String>());
}
