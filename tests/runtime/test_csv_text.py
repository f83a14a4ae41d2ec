import csv
import io

import pandas as pd

from ratescape.runtime.csv_text import csv_text


def test_formulas_stay_text_and_numbers_stay_numbers():
    names = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=1", " =1", 'Homo, "sapiens"', "a\r=1"]
    table = pd.DataFrame(
        {"=name": names, "kind": pd.Categorical(names), "value": -1.5, "mixed": [-2, *names[1:]]}
    )
    header, *rows = csv.reader(io.StringIO(csv_text(table), newline=""))
    assert header == ["'=name", "kind", "value", "mixed"]
    expected = [f"'{name}" for name in names[:6]] + names[6:]
    assert [row[0] for row in rows] == [row[1] for row in rows] == expected
    assert {row[2] for row in rows} == {"-1.5"}
    assert [row[3] for row in rows] == ["-2", *expected[1:]]
    assert list(table["=name"]) == names


def test_only_a_table_that_is_not_ascii_has_a_byte_order_mark():
    assert csv_text(pd.DataFrame({"rate": [1.5]})).encode() == b"rate\r\n1.5\r\n"
    for table in pd.DataFrame({"γ₁": [1.5]}), pd.DataFrame({"name": ["Ström"]}):
        content = csv_text(table).encode()
        assert content.startswith(b"\xef\xbb\xbf")
        pd.testing.assert_frame_equal(pd.read_csv(io.BytesIO(content)), table)
