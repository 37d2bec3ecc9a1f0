"""openpyxl's read-only mode feeding COPY: with_openpyxl.py WORK URL FILE."""

import sys

import openpyxl
import psycopg

url, file = sys.argv[2:4]
sheet = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets[0]
with psycopg.connect(url) as connection, connection.cursor().copy("copy trades from stdin") as copy:
    for row in sheet.iter_rows(min_row=2, values_only=True):
        copy.write_row(row)
