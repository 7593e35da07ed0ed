"""Saves one made-up table in every format, as other programs write them.

usage: write_formats.py FOLDER [ROWS]

FOLDER/same has the same table in each format, and FOLDER/own has what is special to one.
"""

import datetime
import decimal
import gzip
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pyreadstat
import xlwt

root = Path(sys.argv[1])
rows = int(sys.argv[2]) if len(sys.argv) > 2 else 900
same, own = root / "same", root / "own"
same.mkdir(parents=True)
own.mkdir()

random = np.random.default_rng(1)
# The names are in the alphabet's order, as those of JSON are taken.
table = pd.DataFrame(
    {
        "age": random.integers(18, 90, rows),
        "born": [
            datetime.date(1940, 1, 1) + datetime.timedelta(int(days))
            for days in random.integers(0, 25000, rows)
        ],
        "dose": np.where(random.random(rows) < 0.1, np.nan, random.normal(0, 50, rows).round(2)),
        "label": random.choice(["ill", "well"], rows),
        "note": [
            f"{'Ж' if row % 2 else 'x'}{row} " + "word " * (row % 9) + "end" for row in range(rows)
        ],
        "town": random.choice(["Köln", "Київ", "Oslo 🙂"], rows),
        "zip": random.choice(["02134", "90210", "00501"], rows),
    }
)
as_text = table.assign(born=table["born"].astype(str))
with_times = table.assign(born=pd.to_datetime(table["born"]))


def write_xls(path: Path, counts_from_1904: bool) -> None:
    book = xlwt.Workbook()
    book.dates_1904 = counts_from_1904
    book.add_sheet("About").write(0, 0, "A made-up table")
    sheet = book.add_sheet("Data")
    styles = {
        "born": xlwt.easyxf(num_format_str="D-MMM-YY"),
        "zip": xlwt.easyxf(num_format_str="00000"),
    }
    for column, name in enumerate(table):
        sheet.write(0, column, name)
        for row, value in enumerate(table[name].tolist(), 1):
            if pd.notna(value):
                sheet.write(
                    row,
                    column,
                    int(value) if name == "zip" else value,
                    styles.get(name, xlwt.Style.default_style),
                )
    book.save(str(path))


table.to_csv(root / "table.csv", index=False)
as_text.to_json(same / "list.json", orient="records", indent=1)
as_text.to_json(same / "lines.jsonl", orient="records", lines=True)
table.to_excel(same / "book.xlsx", index=False)
table.to_excel(same / "book.ods", index=False)
write_xls(same / "book.xls", False)
write_xls(same / "mac.xls", True)
table.to_parquet(same / "table.parquet", row_group_size=400)
with_times.astype({"dose": "float32", "town": "category"}).to_parquet(
    same / "typed.parquet", index=True
)
(same / "packed.parquet.gz").write_bytes(gzip.compress((same / "table.parquet").read_bytes()))
(same / "parts").mkdir()
(same / "parts/_SUCCESS").touch()
table[: rows // 2].to_parquet(same / "parts/part-0.parquet")
table[rows // 2 :].iloc[:, ::-1].to_parquet(same / "parts/part-1.parquet")
pyarrow.feather.write_feather(table, same / "table.arrow")
with pa.ipc.new_stream(str(same / "stream.arrow"), pa.Schema.from_pandas(table)) as stream:
    stream.write(pa.Table.from_pandas(table))
coded = table.assign(label=(table["label"] == "ill") * 1.0, dose=table["dose"].fillna(-999))
pyreadstat.write_sav(
    coded,
    str(same / "table.sav"),
    variable_value_labels={"label": {0: "well", 1: "ill"}},
    missing_ranges={"dose": [-999]},
)
pyreadstat.write_sav(table, str(same / "table.zsav"), compress=True)
with_times.astype({"label": "category"}).to_stata(
    same / "table.dta", write_index=False, version=118, convert_dates={"born": "td"}
)
pyreadstat.write_xport(table, str(same / "table.xpt"))
with sqlite3.connect(same / "table.sqlite") as database:
    database.execute("CREATE TABLE versions (number, day)")
    as_text.to_sql('the "data"', database, index=False)
database.close()
for name in "table.sav", "parts":
    shutil.make_archive(str(same / name), "zip", same, name)

# ReadStat's own program is the one that writes SAS files. It drops formats, so the dates are text.
pyreadstat.write_sav(as_text, str(root / "source.sav"))
if shutil.which("readstat"):
    subprocess.run(
        ["readstat", root / "source.sav", same / "table.sas7bdat"], check=True, capture_output=True
    )

table.to_parquet(own / "partitioned", partition_cols=["label"])
special = {
    "id": pa.array([2**60, 2**60 + 1]),
    "amount": [decimal.Decimal("1.50"), None],
    "vitals": [{"pulse": 60}, None],
    "tags": [[1], []],
    "code": ["7", "x"],
    "seen": pa.array([datetime.datetime(1969, 12, 31, 23, 59, 59), None], pa.timestamp("ns")),
    "flag": [True, False],
}
pyarrow.parquet.write_table(pa.table(special), own / "special.parquet")
pyarrow.parquet.write_table(
    pa.table({"a": pa.nulls(60_000_000, pa.int8())}), own / "bomb.parquet", row_group_size=10**8
)
months = pd.DataFrame({"month": pd.to_datetime(["1959-12-01", "2020-04-01"])})
months.assign(
    quarter=pd.to_datetime(["1959-10-01", "2020-04-01"]),
    time=pd.to_datetime(["2020-04-26 10:30"] * 2),
).to_stata(
    own / "periods.dta",
    write_index=False,
    convert_dates={"month": "tm", "quarter": "tq", "time": "tc"},
)
pyreadstat.write_sav(
    pd.DataFrame({"warmth": np.arange(400) % 101.0, "label": np.arange(400) % 2}),
    str(own / "scale.sav"),
    variable_value_labels={"warmth": {0: "cold", 100: "warm"}},
)
