"""DuckDB's side of the benchmark: with_duckdb.py WORK URL FILE CONFLICT_CLAUSE. $TABLE may name the table to export."""

import os
import pathlib
import sys

import duckdb
import duckdb_extension_postgres_scanner as package

work, url, file, clause = sys.argv[1:]
options = "(format parquet)" if file.endswith(".parquet") else "(header)"
database = duckdb.connect()
database.load_extension(str(next(pathlib.Path(package.__file__).parent.rglob("*.duckdb_extension"))))
database.execute(f"attach '{url}' as target (type postgres)")


def on_server(script: str) -> None:
    database.execute("call postgres_execute('target', ?)", [script])


if work == "Export":
    database.execute(f"copy target.{os.environ.get('TABLE', 'trades')} to '{file}' {options}")
elif work == "Upsert":
    on_server("create unlogged table staging (like trades)")
    database.execute(f"copy target.staging from '{file}' {options}")
    on_server(f"insert into trades select * from staging {clause}; drop table staging")
else:
    database.begin()
    if work == "Replace":
        on_server("truncate trades")
    database.execute(f"copy target.trades from '{file}' {options}")
    database.commit()
