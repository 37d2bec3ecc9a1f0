"""dlt's side of the benchmark: with_dlt.py WORK URL FILE. Arrow batches and COPY are its quickest way."""

import sys
import uuid

import dlt
import pyarrow
import pyarrow.csv

work, url, file = sys.argv[1:4]
types = {"quantity": pyarrow.int32(), "price": pyarrow.decimal128(12, 4), "trade_date": pyarrow.date32()}
batches = pyarrow.csv.open_csv(file, convert_options=pyarrow.csv.ConvertOptions(column_types=types))
destination = dlt.destinations.postgres(url.replace("postgres://postgres@", "postgresql://postgres:none@"))
pipeline = dlt.pipeline(f"bench_{uuid.uuid4().hex}", destination=destination, dataset_name="public")
pipeline.run(
    iter(batches),
    table_name="trades",
    loader_file_format="csv",
    primary_key="id" if work == "Upsert" else None,
    write_disposition={"Load": "append", "Upsert": "merge", "Replace": "replace"}[work],
)
