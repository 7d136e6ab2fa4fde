"""Each checksum here is what the named release made of the files."""

import gzip

import pytest

from annotated_transformer.text.earlier import corpus_with_checksum

PAIRS = [(f"Line {i}.", f"Zeile {i}.") for i in range(12)]


def rows(form):
    return "".join(form.format(*pair) + "\n" for pair in PAIRS)


CASES = {
    "c5eb274: a CR ends a line": (
        {"a.en.gz": "One.\rTwo.\n" + rows("{0}"), "a.de": rows("{1}") + "Eins.\nZwei.\n"},
        "1c4e40ad05fb",
    ),
    "c5eb274: the first two of three columns": (
        {"a.csv": rows("Unit {0},{0},{1}")},
        "2dc739912110",
    ),
    "c5eb274: numbers are no header": ({"a.csv": "1,2\n" + rows("{0},{1}")}, "5615b524f6a5"),
    "c95b6f6: mirrors are split": ({"a.tsv": rows("{0}\t{1}\n{1}\t{0}")}, "4c7f6b5bdfca"),
    "c95b6f6: three languages": (
        {"a.csv": "Russian,English (Standard),German\n" + rows("Да {0},{0},{1}")},
        "db7876d1fccb",
    ),
    "c95b6f6: brackets are no header": (
        {"a.csv": "English (Standard),German (du)\n" + rows("{0},{1}")},
        "af1d7a4656df",
    ),
    "c95b6f6: two targets": (
        {"a.csv": "target,source,target 2\n" + rows("{1},{0},Ja.")},
        "1b91ebf14106",
    ),
}


def written(folder, files):
    for name, text in files.items():
        data = text.encode("utf-16")
        (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return {"data": [str(folder / name) for name in files], "encoding": "utf-16"}


@pytest.mark.parametrize(("files", "checksum"), CASES.values(), ids=CASES)
def test_the_pairs_of_a_stored_run_are_found_until_they_change(tmp_path, files, checksum):
    reading = written(tmp_path, files)
    assert corpus_with_checksum(reading, checksum).name == " + ".join(files)
    written(tmp_path, {name: text.replace("7", "77") for name, text in files.items()})
    assert corpus_with_checksum(reading, checksum) is None
    for name in files:
        (tmp_path / name).write_bytes(b"\xff")
    assert corpus_with_checksum(reading, checksum) is None
    assert corpus_with_checksum({"data": [str(tmp_path / "gone.tsv")]}, checksum) is None
