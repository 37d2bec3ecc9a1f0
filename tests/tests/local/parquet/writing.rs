//! Files that pyarrow must open with the same values.

use tranche_tests::{Fixture, files_in};

use super::{pyarrow, reading::EVERY_TYPE, run};

fn export(fixture: &Fixture, name: &str, query: &str, file: &str, rest: &str) {
    let reader = format!("{{postgres: {{query: \"{query}\", key: [id]}}}}");
    let step = format!("{{name: a, reader: {reader}, writers: [{{file: {{parquet: {{}}, {file}}}}}], {rest}}}");
    fixture.named_job(name, &format!("steps: [{}]", step.replace('\n', " ")));
}

#[test]
fn a_querys_columns_keep_their_types_with_values_with_nulls_and_with_no_rows() {
    let fixture = Fixture::new();
    fixture.sql(
        r#"create table t (id int, big bigint, flag bool, price numeric(12,4), wide numeric(38,2), share real, day date,
            clock time, local timestamp, instant timestamptz, note text, blob bytea, key uuid, doc jsonb, grid int[], blobs bytea[]);
        insert into t values (1, -9223372036854775808, true, -0.5, 1e35, 0.1, '0001-01-01', '23:59:59.999999',
            '9999-12-31 23:59:59.999999', '1969-12-31 23:59:59.5+01', '', '\x00ff', '00000000-0000-0000-0000-0000000000ff',
            '{"a": 1.10}', '{{1,null},{3,4}}', '{"\\x01"}');
        insert into t (id) values (2)"#,
    );
    for (name, condition) in [("all", "true"), ("nulls", "id = 2"), ("none", "false")] {
        export(&fixture, name, &format!("select * from t where {condition}"), &format!("path: {name}"), "");
        fixture.run().exits(0);
    }
    let script = r#"
table = pq.read_table('all')
assert [list(row.values()) for row in table.to_pylist()] == [[1, -2**63, True, D('-0.5'), D('1e35'), 0.1, date(1, 1, 1), time.max,
    datetime.max, datetime(1969, 12, 31, 22, 59, 59, 500000, timezone.utc), '', b'\x00\xff', uuid.UUID(int=255), '{"a": 1.10}',
    [[1, None], [3, 4]], [b'\x01']], [2] + [None] * 15], table.to_pylist()
for name in ['nulls', 'none']:
    assert pq.read_table(name).drop_columns('grid').schema == table.drop_columns('grid').schema, pq.read_schema(name)
print(*table.schema.types[:10], sep='; ')"#;
    let types = "int32; int64; bool; decimal128(12, 4); decimal128(38, 2); double; date32[day]; time64[us]; \
        timestamp[us]; timestamp[us, tz=UTC]\n";
    assert_eq!(pyarrow(&fixture, script), types);
}

#[test]
fn a_copy_of_a_file_of_every_type_has_the_same_values() {
    let fixture = Fixture::new();
    pyarrow(&fixture, &[EVERY_TYPE, "pq.write_table(table, 'in')"].concat());
    run(&fixture, "job", "in", "", "writers: [{file: {path: out, parquet: {}}}]").completed("2/2/0/0");
    let script = "
one, other = pq.read_table('in'), pq.read_table('out')
assert other['nanos'].cast('int64').to_pylist() == [-1, None] and other['instant'].cast('int64')[0].as_py() == -999_000
for name in set(one.column_names) - {'nanos', 'instant'}:
    values = [str(value) if value and name in ['id', 'clock'] else value for value in one[name].to_pylist()]
    assert other[name].to_pylist() == [value.rstrip('0') if value and name == 'clock' else value for value in values], name";
    pyarrow(&fixture, script);
}

#[test]
fn types_widen_across_restarts_and_a_value_that_none_holds_is_its_records_error() {
    let fixture = Fixture::new();
    fixture.sql(
        "create table t (id int, amount numeric, day date);
        insert into t values (1, null, null), (2, 5, '2027-01-01'), (3, 'NaN', null), (4, 1e20, null), (5, 0.125, null),
            (6, 1e-30, null), (7, 1, 'infinity'), (8, -1, null)",
    );
    let file = r#"path: 'out/$(item.id % 2).parquet', fields: [{name: id}, {name: amount}, {name: day},
        {column: more, value: "item.id < 4 ? {'a': item.id} : item.id < 8 ? {'b': ['x'], 'a': 0.5} : {'a': 'text'}"}]"#;
    export(&fixture, "job", "table t", file, "chunkSize: 1, skip: {errors: [data], limit: 4}");
    fixture.run_and_kill_after(2);
    fixture.run_and_kill_after(3);
    assert_eq!(fixture.start("after-rename=return(kill)").wait().code, None);
    fixture.run().completed("8/4/0/4");
    assert_eq!(fixture.skipped(), [3, 6, 7, 8].map(|line| format!("{line} write data")));
    assert_eq!(files_in(&fixture.path("out")), ["0.parquet", "1.parquet"]);
    let script = "
assert pq.read_schema('out/0.parquet') == pq.read_schema('out/1.parquet')
rows = [list(row.values()) for row in pq.read_table('out').sort_by('id').to_pylist()]
late = {'a': D('0.5'), 'b': ['x']}
assert rows == [[1, None, None, {'a': 1, 'b': None}], [2, 5, date(2027, 1, 1), {'a': 2, 'b': None}],
    [4, D('1e20'), None, late], [5, D('0.125'), None, late]], rows";
    pyarrow(&fixture, script);
}

#[test]
fn a_large_export_has_several_row_groups_and_every_row_in_order() {
    let fixture = Fixture::new();
    let query = "select id, repeat(id::text, 200) as note, array_fill('a'::text, array[id % 5]) as tags from generate_series(1, 16000) id";
    export(&fixture, "job", query, "path: out", "");
    fixture.run().completed("16000/16000/0/0");
    let script = "
assert pq.read_metadata('out').num_row_groups > 2
assert pq.read_table('out').to_pylist() == [dict(id=n, note=str(n) * 200, tags=['a'] * (n % 5)) for n in range(1, 16001)]";
    pyarrow(&fixture, script);
}

#[test]
fn settings_of_text_files_are_refused() {
    let fixture = Fixture::new();
    for setting in
        ["header: x", "encoding: utf-8", "groups: [{by: item.id}]", "fields: [{name: id, decimalSeparator: ','}]"]
    {
        export(&fixture, "job", "select 1 as id", &format!("path: out, {setting}"), "");
        fixture.run().exits(2).says("is for text files");
    }
}
