"""Applies the model in this folder to a table. It needs Python 3.10 or later, and nothing else.

    python score.py new.csv > predictions.csv

    import score
    score.predict("new.csv")   # a list with a dictionary for each row
    score.predict(frame)       # from a pandas DataFrame, a DataFrame with the same index

A row has its place in the file, the table's identifier columns, the prediction, and the
probability of each class.
For model.onnx, `score.onnx_inputs(table)` gives what a session's `run` takes; that needs NumPy.
"""

import argparse
import csv
import io
import json
import math
import re
import struct
import sys
import unicodedata
import warnings
import zlib
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

Column = dict[str, Any]  # An entry of the encoding in model.json.
Vector = list[float]

FOLDER = Path(__file__).parent
MISSING = {"", "?", "na", "n/a", "#n/a", "nan", "null", "-", "<na>", "n.a.", "none", "--", "."}
MISSING |= {"\\n", "nat", "#num!", "missing", "–", "#div/0!", "#value!"}
DATE_CYCLES = (365.2425, 7.0)
IDENTIFIER = re.compile(
    r"(.+ )?(id|uuid|guid|ssn|mrn|email)|[cpsu]id|ref|(first|last|full|sur)? ?name|"
    r"(patient|subject|person|customer|client|user|account|case|record) ?(id|no|nr|number|name)?"
)
INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff"
    "\U000e0000-\U000e0fff]"
)
CURRENCIES = """
    USD EUR GBP JPY CHF CAD AUD CNY INR kr kr. zł Kč Ft lei лв лв. руб руб. р. грн грн. Rs Rs.
    Rp Rp. Fr. S/ S/. 円 元 원 đ
"""
# These are currencies only where they cannot be a part of a name such as PEN001.
CURRENCIES_APART = """
    AED AFN ALL AMD ANG AOA ARS AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN BWP BYN
    BZD CDF CLP COP CRC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB FJD FKP GEL GHS GIP GMD GNF GTQ
    GYD HKD HNL HRK HTG HUF IDR ILS IQD IRR ISK JMD JOD KES KGS KHR KMF KPW KRW KWD KYD KZT LAK
    LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK
    NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE
    SOS SRD SSP STN SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX UYU UZS VES VND VUV WST
    XAF XCD XCG XOF XPF YER ZAR ZMW ZWG RMB RM KSh TL Kr Kr.
"""
# What may be the decimal separator. The first wins where a number with a comma could be either.
DECIMALS = {"auto": ".,", "point": ".", "comma": ","}
ACTIVATIONS: dict[str, Callable[[float], float]] = {
    "tanh": math.tanh,
    "relu": lambda x: max(x, 0.0),
    "sigmoid": lambda x: (1 + math.tanh(x / 2)) / 2,
    "flatten": lambda x: x,
    "dropout": lambda x: x,
}


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", INVISIBLE.sub("", text)).casefold()


def as_text(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()


def without_currency(text: str) -> str:
    found = re.fullmatch(r"([^-+−(\d]*)(.*\d)(\D*)", text)
    if not found:
        return text
    has_marks = re.search(r"\d[., ]", found[2]) is not None
    for side, rest in (found[1], found[2] + found[3]), (found[3], found[1] + found[2]):
        word = side.strip()
        is_sign = re.fullmatch("[A-Za-z]{0,3}.", word) and unicodedata.category(word[-1]) == "Sc"
        is_apart = has_marks or word != side
        if is_sign or word in (CURRENCIES + CURRENCIES_APART * is_apart).split():
            return rest.strip()
    return text


def as_number(text: str, decimals: str = ".,") -> float | None:
    """Reads 1.5, -1.234,5, 1,07,346, $1,200, 12 kr, (3.50) and 12%."""
    if text.lower() in MISSING or "_" in text:
        return None
    if "." in decimals or "." not in text:
        try:
            return float(text.replace(",", ".") if decimals[0] == "," else text)
        except ValueError:
            pass
    text = re.sub(r"[.,][-–]$", "", text)
    signed = re.fullmatch(r"[-−]\s*(.+)|\((.+)\)|(.*[.,].*)-", text)
    text = signed[signed.lastindex or 0].strip() if signed else text
    plain = without_currency(text.removesuffix("%").strip())
    shown = re.fullmatch(r"(?:([-−(])|\+)?([\d.,'’\s]*\d)\)?", plain)
    if not shown:
        return None
    for point in decimals if "," in shown[2] else sorted(decimals, reverse=True):
        group = ",'’\\s" if point == "." else ".'’\\s"
        pairs = r"(,\d\d(?=,))*" if point == "." else ""
        whole = rf"[1-9]\d{{0,2}}{pairs}([{group}]\d{{3}})+|\d*"
        if re.fullmatch(rf"({whole})([{point}]\d+)?", shown[2]):
            value = float(re.sub(f"[{group}]", "", shown[2]).replace(point, "."))
            value = float(f"{value / 100:.15g}") if text.endswith("%") else value
            return -value if signed or shown[1] else value
    return None


def as_days(text: str, order: str | None, last_year: int) -> float | None:
    """Days since 1970. A time zone is read past."""
    text = re.sub("[日일]", " ", re.sub("[年년月월] *", "-", text)).strip()
    text = re.sub(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[ ,.]+", "", text)
    text = re.sub(r"^(\d\d[A-Za-z]{3}\d+):", r"\1 ", text)
    timed = re.fullmatch(r"(.*?)[T ,]+(\d\d?):(\d\d?)(?::(\d\d?))?[.\d]*\s*(.*)", text)
    day = re.sub(r"(?<=\d)(st|nd|rd|th)", "", timed[1] if timed else text)
    fields = re.findall(r"\d+|[A-Za-z]+", re.sub(r"(?i)sept\b", "sep", day))
    shape = "%m %d {Y}|%d %m {Y}"
    if len(fields) == 2:
        shape = "%Y %m|%m %Y|%Y %b|%b %Y|%Y %B|%B %Y"
    elif re.search("[A-Za-z]", day):
        shape = "%Y %b %d|%d %b {Y}|%b %d {Y}|%Y %B %d|%d %B {Y}|%B %d {Y}"
    elif re.match(r"\d{4}", day):
        shape = "%Y %m %d"
    elif "." in day or order == "day_first":
        shape = "%d %m {Y}"
    elif order == "month_first":
        shape = "%m %d {Y}"
    is_short = not re.search(r"\d{4}", day)
    found = set()
    for form in shape.format(Y="%y" if is_short else "%Y").split("|"):
        try:
            moment = datetime.strptime(" ".join(fields), form)
            year = last_year - (last_year - moment.year) % 100 if is_short else moment.year
            found.add(moment.replace(year=year))
        except ValueError:
            continue
    if len(found) != 1:
        return None
    moment = found.pop()
    if timed:
        hour, half = int(timed[2]), timed[5].lower()
        hour = hour % 12 + 12 * (half == "pm") if half in ("am", "pm") else hour
        moment += timedelta(hours=hour, minutes=int(timed[3]), seconds=int(timed[4] or 0))
    return (moment - datetime(1970, 1, 1)) / timedelta(days=1)


def last_year_of(column: Column) -> int:
    """The last year that two digits can mean: 50 after the training dates' mean, or this year."""
    middle, today = int(1970 + column["mean"] / DATE_CYCLES[0]), datetime.now().year
    likely = min(middle + 50, 2068, today if middle < today - 15 else 9999)
    return int(column.get("last_year", likely))


def decimal_by_scale(cells: list[tuple[str, Column]]) -> str | None:
    """The decimal mark with which numbers such as 15,179 fit the model's scales, if one does."""
    votes, is_doubtful = {".": 0, ",": 0}, False
    for text, column in cells:
        readings = {mark: as_number(text, mark) for mark in votes}
        if (readings["."] or 0) == (readings[","] or 0):
            continue
        is_either = None not in readings.values()
        is_doubtful |= is_either
        for mark, value in readings.items():
            factor = abs(value or 0) / math.hypot(column["mean"], column["scale"])
            fits = not column.get("logarithmic") and 1 / 15 < factor < 15
            votes[mark] += fits if is_either else value is not None
    is_clear = is_doubtful and max(votes.values()) > 9 * min(votes.values())
    return max(votes, key=votes.__getitem__) if is_clear else None


def words_of(text: str) -> Iterator[str]:
    """Runs of letters and digits. A mark, or a Chinese or Japanese character, is a word itself."""
    word = ""
    for character in folded(text) + " ":
        kind = unicodedata.category(character)[0]
        if kind in "LMN" and not 0x2E80 <= ord(character) < 0xA000:
            word += character
            continue
        yield from filter(None, (word, "" if kind in "ZC" else character))
        word = ""


def bucket_of(text: str, buckets: int) -> int:
    return zlib.crc32(text.encode()) % buckets


class Encoder:
    """Turns one column's cells into the model's inputs."""

    def __init__(self, column: Column, decimals: str) -> None:
        self.column, self.decimals = column, decimals
        self.kind: str = column["kind"]
        self.buckets: int = column.get("buckets", 0)
        names = [self.canonical(name, ".,") for name in column.get("categories", [])]
        self.places = {name: i for i, name in enumerate(names)}
        # A code is also found without its zeros, since a spreadsheet or pandas may drop them.
        self.by_value = {as_number(name): name for name in reversed(names)}

    def canonical(self, text: str, decimals: str = "") -> str:
        number = as_number(text, decimals or self.decimals)
        if number is None:
            return folded(re.sub(" +", " ", text[:-1].strip() if text[1:].endswith(".") else text))
        code = text.replace(",", ".")
        has_zeros = re.fullmatch(r"0\d+(\.\d+)?|\d+\.\d*[1-9]\d*0|\d{3,}\.00+", code)
        if has_zeros and len(code) <= 16 and float(code) == number:
            return code
        return repr(number + 0.0).removesuffix(".0")

    def value(self, cell: Any) -> Any:
        """A number, with NaN for none; a category's or a bucket's name; or a text's buckets."""
        is_missing = as_text(cell).lower() in MISSING
        text = "" if is_missing else as_text(cell)
        if isinstance(cell, float) and self.decimals == "," and self.kind != "text":
            text = text.replace(".", ",")
        if self.kind == "text":
            found = {bucket_of(word, self.buckets) for word in words_of(text)}
            return [float(i in found) for i in range(self.buckets)]
        if self.kind == "category":
            name = self.canonical(text)
            if name not in self.places and (number := as_number(name)) is not None:
                name = self.by_value.get(number, name)
            is_hashed = name and name not in self.places and self.buckets
            return f"BUCKET {bucket_of(name, self.buckets)}" if is_hashed else name
        value = self.quantity(text)
        if value is None and not is_missing and not self.column.get("words_are_missing"):
            raise ValueError(
                f'column "{self.column["name"]}" holds {self.kind}s, but this cell is "{text}"'
            )
        return math.nan if value is None else value

    def quantity(self, text: Any) -> float | None:
        if not isinstance(text, str):
            return float(text)
        if self.kind == "date":
            return as_days(text, self.column.get("order"), last_year_of(self.column))
        return as_number(text, self.decimals)

    def inputs(self, cell: Any) -> Vector:
        value, column = self.value(cell), self.column
        if self.kind == "text":
            return list(value)
        if self.kind == "category":
            place = self.places.get(value, -1) if value else -1
            place = len(self.places) + int(value[7:]) if value.startswith("BUCKET ") else place
            return [float(i == place) for i in range(len(self.places) + self.buckets)]
        cycles = DATE_CYCLES if self.kind == "date" else ()
        flag = [float(math.isnan(value))] if column["missing_flag"] else []
        if math.isnan(value):
            return [0.0] * (1 + 2 * len(cycles)) + flag
        for key, bounded in ("min", max), ("max", min):
            value = bounded(value, self.quantity(column[key])) if key in column else value
        own = math.copysign(math.log1p(abs(value)), value) if column.get("logarithmic") else value
        waves = [f(2 * math.pi * value / days) for days in cycles for f in (math.sin, math.cos)]
        return [(own - column["mean"]) / column["scale"], *waves, *flag]


class Table:
    """A CSV file or a DataFrame, with its columns matched to the model's."""

    def __init__(self, source: Any, card: dict[str, Any], encoding: str) -> None:
        layout = card["encoding"]
        columns: list[Column] = layout["columns"]
        self.name = "the table"
        self.lines: list[int] = []  # Where each row of a file ends.
        decimals = DECIMALS[layout["decimal"]]
        if hasattr(source, "itertuples"):
            header = [str(name) for name in source.columns]
            self.rows = [list(row) for row in source.itertuples(index=False)]
        else:
            separator = self.read(Path(source), encoding)
            decimals = ",." if layout["decimal"] == "auto" and separator == ";" else decimals
            header = self.rows[0]
        used = {
            i: Encoder(column, decimals)
            for i, column in enumerate(columns)
            if i + 1 != layout["label"] and column["kind"] not in ("ignore", "identifier")
        }
        places = self.match(header, layout, list(used))
        if self.lines and (layout["has_header"] or self.is_header(header, places, used)):
            if not layout["has_header"]:
                warnings.warn(
                    f"{self.name}: line {self.lines[0]} is taken for a header", stacklevel=3
                )
            del self.rows[0], self.lines[0]
        self.encoders = [(places[i], encoder) for i, encoder in used.items()]
        texts = [
            (row[place], encoder.column)
            for place, encoder in self.encoders
            for row in self.rows
            if encoder.kind == "number" and isinstance(row[place], str)
        ]
        if mark := decimal_by_scale(texts[:100_000]):
            self.encoders = [(place, Encoder(one.column, mark)) for place, one in self.encoders]
        kinds = {place: columns[i]["kind"] for i, place in places.items()}
        names = dict(enumerate(header)) if layout["has_header"] or not self.lines else {}
        self.identifiers = {
            names.get(place, f"column {place + 1}"): place
            for place in range(len(header))
            if kinds.get(place) == "identifier"
            or (kinds.get(place, "ignore") == "ignore" and names_a_record(names.get(place, "")))
        }

    def read(self, path: Path, encoding: str) -> str:
        self.name, self.rows = str(path), []
        text = path.read_bytes().decode(encoding).removeprefix("\ufeff")
        separator = max(",;\t|", key=text.lstrip().partition("\n")[0].count)
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True
        )
        for row in reader:
            if any(cell.strip() for cell in row):
                self.rows.append([cell.strip() for cell in row])
                self.lines.append(reader.line_num)
        if not self.rows:
            raise ValueError(f"{path}: it has no rows")
        for line, row in zip(self.lines, self.rows, strict=True):
            if len(row) != len(self.rows[0]):
                raise ValueError(
                    f"{path}: line {line} has {len(row)} columns, and not {len(self.rows[0])}"
                )
        return separator

    def match(self, header: list[str], layout: dict[str, Any], used: list[int]) -> dict[int, int]:
        """The place in the table of each of the model's columns that it has."""
        columns = layout["columns"]
        if not layout["has_header"]:
            everything = list(range(len(columns)))
            unlabelled = [i for i in everything if i + 1 != layout["label"]]
            for order in everything, unlabelled, used:
                if len(order) == len(header):
                    return {i: place for place, i in enumerate(order)}
            raise ValueError(
                f"{self.name}: it has {len(header)} columns, but the model has {len(columns)}"
            )
        unused = [folded(name.strip() or f"column {i + 1}") for i, name in enumerate(header)]
        wanted = [folded(column["name"]) for column in columns]
        places = {}
        for i, column in enumerate(columns):
            if i in used and unused.count(wanted[i]) > wanted[i:].count(wanted[i]):
                raise ValueError(f'{self.name}: it has two columns named "{column["name"]}"')
            if folded(column["name"]) in unused:
                places[i] = unused.index(folded(column["name"]))
                unused[places[i]] = ""
            elif i in used:
                raise ValueError(
                    f'{self.name}: it has no column "{column["name"]}", which the model needs'
                )
        return places

    @staticmethod
    def is_header(row: list[str], places: dict[int, int], used: dict[int, Encoder]) -> bool:
        """For a model whose columns are numbered: whether no number stands where one should."""
        cells = [(row[places[i]], one) for i, one in used.items() if one.kind in ("number", "date")]
        if cells:
            return all(
                cell.lower() not in MISSING and one.quantity(cell) is None for cell, one in cells
            )
        return all(one.canonical(row[places[i]]) not in one.places for i, one in used.items())

    def each_row(self, read: Callable[[Encoder, Any], Any]) -> Iterator[list[Any]]:
        for number, row in enumerate(self.rows):
            try:
                yield [read(encoder, row[place]) for place, encoder in self.encoders]
            except ValueError as error:
                where = f"line {self.lines[number]}" if self.lines else f"row {number + 1}"
                raise ValueError(f"{self.name}: {where}: {error}") from None


def names_a_record(name: str) -> bool:
    words = re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return IDENTIFIER.fullmatch(words.strip().lower()) is not None


def read_weights(path: Path) -> dict[str, list[Vector]]:
    """Each tensor of a safetensors file as its rows."""
    content = path.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    weights = {}
    for name, entry in json.loads(content[8:start]).items():
        if name == "__metadata__":
            continue
        count, width = math.prod(entry["shape"]), entry["shape"][-1]
        values = struct.unpack_from(f"<{count}f", content, start + entry["data_offsets"][0])
        weights[name] = [list(values[i : i + width]) for i in range(0, count, width)]
    return weights


def model_outputs(rows: list[Vector], card: dict[str, Any], folder: Path) -> list[Vector]:
    if any(layer["type"] not in ("ramps", "linear", *ACTIVATIONS) for layer in card["layers"]):
        # Any other layer needs PyTorch.
        import torch
        from load_model import load

        return list(load(folder)(torch.tensor(rows)).tolist())
    weights = read_weights(folder / "model.safetensors")
    for number, layer in enumerate(card["layers"]):
        if layer["type"] == "ramps":
            terms = [
                (i, start, end - start, mean, one["scale"])
                for i, one in enumerate(card["encoding"]["ramps"])
                for start, end, mean in zip(
                    one["knots"], one["knots"][1:], one["means"], strict=False
                )
            ]
            rows = [
                [
                    (min(max((x[i] - start) / length, 0), 1) - mean) * scale
                    for i, start, length, mean, scale in terms
                ]
                for x in rows
            ]
        elif layer["type"] == "linear":
            matrix = weights[f"{number}.weight"]
            bias = weights.get(f"{number}.bias", [[0.0] * len(matrix)])[0]
            rows = [
                [
                    sum(map(float.__mul__, own, x), offset)
                    for own, offset in zip(matrix, bias, strict=True)
                ]
                for x in rows
            ]
        else:
            rows = [list(map(ACTIVATIONS[layer["type"]], x)) for x in rows]
    return rows


def answer(outputs: Vector, card: dict[str, Any]) -> dict[str, Any]:
    classes, decision = card["classes"], card.get("decision", {})
    if not classes:
        label = card["encoding"]["columns"][card["encoding"]["label"] - 1]
        return {"prediction": outputs[0] * label["scale"] + label["mean"]}
    outputs = outputs[: len(classes)]
    odds = [math.exp(output - max(outputs)) for output in outputs]
    weights = decision.get("class_weights", [1] * len(classes))
    if threshold := decision.get("threshold"):
        weights = [
            1 - threshold if name == decision["positive_class"] else threshold for name in classes
        ]
    best = max(range(len(classes)), key=lambda i: odds[i] * weights[i])
    chances = {f"P({name})": own / sum(odds) for name, own in zip(classes, odds, strict=True)}
    return {"prediction": classes[best], **chances}


def read_card(folder: str | Path) -> dict[str, Any]:
    return dict(json.loads((Path(folder) / "model.json").read_text(encoding="utf-8")))


def predict(source: Any, folder: str | Path = FOLDER, encoding: str = "utf-8") -> Any:
    """`source` is a DataFrame, or the path of a CSV file whose text is in `encoding`."""
    card = read_card(folder)
    table = Table(source, card, encoding)
    inputs = [[x for part in row for x in part] for row in table.each_row(Encoder.inputs)]
    rows = [
        {name: row[place] for name, place in table.identifiers.items()} | answer(outputs, card)
        for row, outputs in zip(table.rows, model_outputs(inputs, card, Path(folder)), strict=True)
    ]
    if hasattr(source, "itertuples"):
        return type(source)(rows, index=source.index)
    return [{"place": f"line {line}"} | row for line, row in zip(table.lines, rows, strict=True)]


def onnx_inputs(source: Any, folder: str | Path = FOLDER, encoding: str = "utf-8") -> Any:
    import numpy as np

    table = Table(source, read_card(folder), encoding)
    rows = list(table.each_row(Encoder.value))
    inputs: dict[str, Any] = {}
    for i, (_, encoder) in enumerate(table.encoders):
        if encoder.kind == "category" and not encoder.places and not encoder.buckets:
            continue
        name = encoder.column["name"]
        while name in ("prediction", "probabilities", *inputs):
            name += "_"
        kind = {"category": object, "text": np.float32}.get(encoder.kind, np.float64)
        inputs[name] = np.array([row[i] for row in rows], kind).reshape(len(rows), -1)
    return inputs


def spreadsheet_text(cell: Any) -> Any:
    """A text that starts like a formula gets an apostrophe, so that no spreadsheet runs it."""
    is_formula = isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r"))
    return "'" + cell if is_formula and as_number(cell) is None else cell


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints the predictions for a CSV file, as CSV.")
    parser.add_argument("file")
    parser.add_argument("--encoding", default="utf-8")
    args = parser.parse_args()
    try:
        rows = predict(args.file, encoding=args.encoding)
    except UnicodeDecodeError:
        sys.exit(f"{args.file}: it is not {args.encoding} text; name its encoding with --encoding")
    except (OSError, ValueError, LookupError) as error:
        sys.exit(str(error))
    lines = [list(rows[0]), *(row.values() for row in rows)] if rows else []
    csv.writer(sys.stdout, lineterminator="\n").writerows(
        map(spreadsheet_text, line) for line in lines
    )


if __name__ == "__main__":
    main()
