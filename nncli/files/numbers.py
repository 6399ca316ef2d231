"""Numbers as people type and paste them, the same on the command line and in files."""

import math
import re

import numpy as np

from nncli.engine import Array
from nncli.errors import InputError, counted, quoted

# What word processors, PDFs and East Asian keyboards put in place of ASCII.
_LOOK_ALIKES = str.maketrans("−–‐‑－＋⁄，；．\u00a0\u2009\u202f", "-----+/,;.   ", "\ufeff\u200b")
_DECIMAL = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_DECIMAL_COMMA = r"[-+]?\d+(?:,\d+)?(?:[eE][-+]?\d+)?"
_BRACKETS = {"[": "]", "(": ")", "{": "}"}


def names_a_file(text: str) -> bool:
    """`w1.csv`, `ex3.mat#X` and `train-images-idx3-ubyte` do; `1.e5` and `1,2,x` do not."""
    ending = r"(\.(?![eEf]\d*$|nan$|inf$)[a-z][a-z0-9]*(#.*)?|-ubyte)$"
    return bool(re.search(ending, text[-500:], re.IGNORECASE))


def parse_number(text: str) -> float:
    """One finite number: `-0.5`, `−0.5`, `1e-3` or `1/3`."""
    plain = text.translate(_LOOK_ALIKES).strip()
    found = len(plain) < 2000 and re.fullmatch(rf"({_DECIMAL})f?(?: */ *({_DECIMAL}))?", plain)
    if not found:
        raise _not_a_number(plain)
    divisor = float(found[2] or 1)
    if divisor == 0:
        raise InputError(f"{quoted(plain)} divides by zero", "Give a finite number.")
    value = float(found[1]) / divisor
    if not math.isfinite(value):
        raise InputError(f"{quoted(plain)} is too large: it is infinity in float64", "Scale it.")
    return value


def _not_a_number(text: str) -> InputError:
    words = text[:200].split()
    if not text:
        return InputError("a number is missing", "Fill it in, or remove the extra separator.")
    if re.fullmatch(r"[-+]?\.?(nan|inf|infinity|∞)", text, re.IGNORECASE):
        cause = f"{quoted(text)} is not a finite number"
        return InputError(cause, "NaN and infinity cannot be computed with. Give a real value.")
    if len(words) > 1 and "-" in words:
        fix = "Start each `- item` of a list in the same column, and write a sign as in -0.5."
    elif len(words) > 1 and all(re.fullmatch(_DECIMAL, word) for word in words):
        fix = f"Put commas between the numbers: [{', '.join(words[:8])}]"
    elif "," in text:
        fix = "Write decimals with a point (0.5), and a list in brackets: [0.5, 1.5]."
    else:
        fix = "Write numbers like 0.5, -2, 1e-3 or 1/3."
    return InputError(f"{quoted(text)} is not a number", fix)


def parse_numbers(texts: list[str]) -> Array:
    """Many numbers, at the speed of `float` when they are all plain."""
    try:
        values = np.fromiter(map(float, texts), np.float64, len(texts))
        if np.isfinite(values).all() and "_" not in "".join(texts):
            return values
    except ValueError:
        pass
    return np.array([parse_number(text) for text in texts])


def parse_rows(text: str) -> Array:
    """A typed vector or matrix, as (rows, columns)."""
    rows = split_rows(text)
    return parse_numbers([cell for row in rows for cell in row]).reshape(len(rows), -1)


def split_rows(text: str) -> list[list[str]]:
    """The numbers of a typed vector or matrix, row by row, with their digits as typed."""
    text = text.translate(_LOOK_ALIKES).strip()
    text = re.sub(r"^(?:(?:np\.)?array|tensor)\((\[.*\])[^\]]*\)$", r"\1", text, flags=re.DOTALL)
    if text and text[-1] == _BRACKETS.get(text[0]):
        rows = [_split(row) for row in _bracketed_rows(text[1:-1].strip()) if row.strip()]
    else:
        lines = [line for line in text.splitlines() if line.strip(" \t,;")]
        # Semicolons or tabs between the numbers leave the comma free to be a decimal mark.
        separator = ";" if ";" in text else "\t" if "\t" in text and ",\t" not in text else None
        rows = [_split_on(line, separator) if separator else _split(line) for line in lines]
    if not rows:
        raise InputError("there are no numbers here", "Write them like 1,2,3.")
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise InputError(
                f"row {number} has {counted(len(row), 'number')}, but row 1 has {len(rows[0])}",
                "Give every row the same length.",
            )
    return rows


def _bracketed_rows(inside: str) -> list[str]:
    if inside[:1] in _BRACKETS and inside.rstrip(",")[-1] in _BRACKETS.values():
        return re.split(r"[\])}][\s,;]*[\[({]", inside.rstrip(",")[1:-1])
    return inside.split(";")  # MATLAB's rows


def _split(row: str) -> list[str]:
    row = row.strip().removesuffix(",")
    if "/" in row:
        row = "/".join(part.strip() for part in row.split("/"))
    if "," not in row:
        return row.split()
    cells = [cell.strip().strip('"') for cell in row.split(",")]
    if "." not in row and re.search(r"\d,\d", row) and re.search(r"\d,? +[-+\d]", row):
        raise InputError(
            f"{quoted(row)} could be whole numbers or decimal commas",
            "Write decimals with points (0.5, 1.5), or space all the commas alike.",
        )
    return cells


def _split_on(row: str, separator: str) -> list[str]:
    cells = [cell.strip().strip('"') for cell in row.strip(" ").rstrip(separator).split(separator)]
    for cell in cells:
        if "," in cell and ("." in row or not re.fullmatch(_DECIMAL_COMMA, cell)):
            raise InputError(
                f"{quoted(cell)} is not one number with a decimal comma",
                'Write one row as 0.5,1.5 or "0,5;1,5", and several in brackets: "[0,1;1,0]".',
            )
    return [cell.replace(",", ".") for cell in cells]
