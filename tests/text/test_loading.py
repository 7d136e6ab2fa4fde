import csv
import gzip
import io
import json
import subprocess
import sys
import unicodedata

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from annotated_transformer.errors import UserError
from annotated_transformer.text.loading import load_corpus, split_pairs
from annotated_transformer.text.toy import toy_corpus

PAIRS = [
    ("I am a student.", "Ich bin ein Student."),
    ("Hello, Tom.", "Hallo, Tom."),
    ('"Go," she said.', "„Geh“, sagte sie."),
    ('"Stop!"', '"Halt!"'),
    ('"It opens here', 'und schließt hier"'),
    ("She is tired; so am I.", "Sie ist müde; ich auch."),
    ("Thank you.", "고맙습니다."),
    ("None", "没有"),
    ("It costs $5 <b>now</b> \\o/ 🙂", "مرحبا، يا صديقي"),
]
CREDIT = "CC-BY 2.0 (France) Attribution: example.org #17 (someone)"
seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


def sheet(rows, delimiter=",", **options):
    """The rows as a spreadsheet saves them."""
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n", **options).writerows(rows)
    return text.getvalue()


def tabs(rows):
    return "".join("\t".join(row) + "\n" for row in rows)


def jsonl(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def aligned(pairs):
    return {"a.en": tabs([s] for s, _ in pairs), "a.de": tabs([t] for _, t in pairs)}


FORMATS = {
    "two files": aligned,
    "two files with names": lambda p: aligned([("English", "German"), *p]),
    "tabs": lambda p: {"a.tsv": tabs(p)},
    "Tatoeba": lambda p: {"deu.txt": tabs((*pair, CREDIT) for pair in p)},
    "Tatoeba with ids": lambda p: {"a.tsv": tabs(("12", s, "34", t) for s, t in p)},
    "spreadsheet tabs": lambda p: {"a.tsv": sheet(p, "\t")},
    "quoted tabs": lambda p: {"a.tsv": sheet(p, "\t", quoting=csv.QUOTE_ALL)},
    "commas": lambda p: {"a.csv": sheet(p)},
    "quoted commas": lambda p: {"A.CSV": sheet(p, quoting=csv.QUOTE_ALL)},
    "commas in a text file": lambda p: {"a.txt": sheet(p)},
    "semicolons": lambda p: {"a.csv": sheet(p, ";")},
    "stated separator": lambda p: {"a.csv": "sep=;\n" + sheet(p, ";")},
    "pandas": lambda p: {"a.csv": sheet([("", "en", "de"), *((i, *r) for i, r in enumerate(p))])},
    "title, margins and empty rows": lambda p: {
        "a.csv": sheet(
            [("My words, part 1", "", "", ""), ("",) * 4, ("", "영어", "독일어", "")]
            + [row for pair in p for row in [("", *pair, ""), ("",) * 4]],
            ";",
        )
    },
    "unquoted title": lambda p: {
        "a.csv": "Words, saved by me, today\nSaved:,May\n" + sheet([("Source", "Target"), *p])
    },
    "target first": lambda p: {"a.csv": sheet([("target", "source"), *(r[::-1] for r in p)])},
    "labels": lambda p: {"a.tsv": tabs((f"s-{i}", "en", s, "de", t) for i, (s, t) in enumerate(p))},
    "codes with scripts": lambda p: {"a.tsv": tabs(("eng", "zho_Hans", *r) for r in p)},
    "codes first": lambda p: {"a.tsv": tabs(("deu", "eng", *r) for r in p)},
    "numbered columns": lambda p: {"deu.txt": tabs([("1", "2"), *p])},
    "numbered from 0": lambda p: {"a.csv": sheet([("0", "1"), *p])},
    "numbered, with an index": lambda p: {
        "a.csv": sheet([("", "0", "1"), *((i, *r) for i, r in enumerate(p))])
    },
    "languages as labels": lambda p: {"a.tsv": tabs(("English", "German", *r) for r in p)},
    "labels with names": lambda p: {
        "a.tsv": tabs(
            [("source_lang", "target_lang", "source", "target"), *(("EN", "DE", *r) for r in p)]
        )
    },
    "Korean labels": lambda p: {
        "a.tsv": tabs(
            [("대분류", "소분류", "상황", "Set Nr.", "발화자", "원문", "번역문")]
            + [("일상", "인사", f"아침 {i}", "1", "AB"[i % 2], *r) for i, r in enumerate(p)]
        )
    },
    "topic first": lambda p: {"a.tsv": tabs([("Unit", "en", "de"), *(("At home", *r) for r in p)])},
    "objects": lambda p: {"a.jsonl": jsonl({"id": 1, "en": s, "de": t} for s, t in p)},
    "nested": lambda p: {"a.jsonl": jsonl({"translation": {"en": s, "de": t}} for s, t in p)},
    "array of records": lambda p: {"a.json": json.dumps([{"en": s, "de": t} for s, t in p])},
    "array with indents": lambda p: {
        "a.json": json.dumps([{"target": t, "source": s} for s, t in p], indent=2)
    },
    "array of arrays": lambda p: {"a.json": json.dumps(p, indent=1)},
    "remarks on languages": lambda p: {
        "a.tsv": tabs([("Unit", "English (Standard)", "German [du]"), *(("Home", *r) for r in p)])
    },
    "arrays": lambda p: {"a.jsonl": jsonl(p)},
}
SAVED = {
    "plain": lambda text: text.encode("utf-8"),
    "Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "no last newline": lambda text: text.removesuffix("\n").encode("utf-8"),
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode("utf-8"),
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode("utf-8")),
}


@pytest.fixture
def notices():
    return []


@pytest.fixture
def load(tmp_path, notices):
    """Write the files into a folder with an awkward name, and return the pairs read from them."""
    folder = tmp_path / "내 문서 (2)"
    folder.mkdir()

    def write_and_load(files, saved="plain", hold_out=False, **options):
        paths = [folder / (name + ".gz" * (saved == "gzip")) for name in files]
        for path, text in zip(paths, files.values(), strict=True):
            path.write_bytes(SAVED[saved](text))
        encoding = "utf-16" if saved == "utf-16" else "utf-8"
        corpus = load_corpus(
            [str(path) for path in paths],
            encoding=encoding,
            hold_out=hold_out,
            notify=notices.append,
            **options,
        )
        return corpus if hold_out else corpus.val

    return write_and_load


@pytest.mark.parametrize("layout", FORMATS)
def test_every_format_however_it_is_saved_gives_the_same_pairs(load, layout):
    for saved in SAVED:
        assert load(FORMATS[layout](PAIRS), saved) == PAIRS, saved


# Sentences of any script, thick with the characters that file formats care about.
word = st.text(
    st.sampled_from('"",,;;\'\\aé가中م🙂') | st.characters(categories=["Ll"]), min_size=1
)
sentence = st.lists(word, min_size=1, max_size=3).map(
    lambda words: unicodedata.normalize("NFC", " ".join(words))
)


@seeded
@given(st.lists(st.tuples(sentence, sentence), min_size=1, max_size=6))
def test_any_sentences_come_back_from_any_format(load, pairs):
    pairs = [*PAIRS[:3], *pairs]
    for layout in "two files", "tabs", "spreadsheet tabs", "stated separator", "objects", "pandas":
        columns = "2,3" if layout in ("objects", "pandas") else "1,2"
        assert load(FORMATS[layout](pairs), columns=columns) == pairs, layout


@seeded
@given(st.lists(st.sampled_from([*'",;\t\n\n {}[]:', "en", "de", "a b", "1", '"a"']), max_size=30))
def test_any_file_gives_whole_pairs_or_one_line_of_message(load, parts):
    for name in "a.csv", "a.tsv", "a.jsonl":
        try:
            pairs = load({name: "".join(parts)})
        except UserError as error:
            assert name in str(error)
            assert "\n" not in str(error)
        else:
            assert pairs
            assert all(source and target for source, target in pairs)


@pytest.mark.parametrize("layout", ["two files", "tabs", "commas", "objects"])
@pytest.mark.parametrize("character", "\u2028\x85\x0c")
def test_unicode_line_separators_do_not_split_a_pair(load, layout, character):
    pairs = [(f"One{character}two.", "Eins zwei."), *PAIRS]
    assert load(FORMATS[layout](pairs)) == [("One two.", "Eins zwei."), *PAIRS]


@pytest.mark.parametrize(
    "pairs",
    [
        [('"Stop!"', '"Halt!"'), ("Go.", "Geh.")],
        [('"Come here.', "Komm her."), ('Sit down."', "Setz dich.")],
        [('A 12" record.', "Eine Platte."), ('"Yes, sir."', "Ja.")],
    ],
)
def test_bare_quotation_marks_between_tabs_are_text(load, pairs):
    assert load({"a.tsv": tabs(pairs)}) == pairs


def test_semicolons_win_although_every_sentence_has_a_comma(load):
    pairs = [("Hello, Tom.", "Hallo, Tom."), ("Yes, please.", "Ja, bitte.")]
    assert load({"a.csv": sheet(pairs, ";")}) == pairs


def test_a_line_break_inside_a_cell_is_a_space(load, notices):
    assert load({"a.csv": 'Hi.,Hallo.\n"One\ntwo.",Eins.\n'})[1] == ("One two.", "Eins.")
    assert "first at line 2" in notices[0]


@pytest.mark.parametrize(
    "first", ["en,ko", "English,Twi", "영어,한국어", "src_text,tgt_text", "en-US,de-DE", "en,id"]
)
def test_a_row_of_names_is_skipped_and_reported(load, notices, first):
    text = f"{first}\n" + sheet(PAIRS)
    assert load({"a.csv": text}) == PAIRS
    assert "Skipped the header on line 1" in notices[0]
    assert load({"a.csv": text}, header=False) == [tuple(first.split(",")), *PAIRS]


@pytest.mark.parametrize(
    "first", ["Hi,Hallo", "no,nein", "I speak English.,영어", "English?,Deutsch?"]
)
def test_a_short_first_pair_is_kept_unless_header_says_otherwise(load, first):
    text = f"{first}\n" + sheet(PAIRS)
    assert load({"a.csv": text}) == [tuple(first.split(",")), *PAIRS]
    assert load({"a.csv": text}, header=True) == PAIRS


def test_names_further_down_a_word_list_are_words(load):
    pairs = [("dog", "Hund"), ("English", "Englisch"), ("cat", "Katze")]
    assert load({"a.csv": sheet(pairs)}) == pairs


@pytest.mark.parametrize("columns", ["3,1", "Mine,ours", " mine , 1"])
def test_columns_by_number_or_by_any_name(load, columns):
    rows = [("Ours", "Theirs", "Mine"), ("Hi.", "Hallo.", "Salut.")]
    header = True if columns == "3,1" else None
    assert load({"a.csv": sheet(rows)}, columns=columns, header=header) == [("Salut.", "Hi.")]


@pytest.mark.parametrize("english", ["English (Standard)", "Modern English", "english_v2", "EN"])
def test_three_languages_get_a_question_that_their_names_answer(load, english):
    rows = [("Russian", english, "German (Deutsch)"), *(("Привет.", *pair) for pair in PAIRS)]
    with pytest.raises(UserError, match=r"More than two.*--columns.*1 'Russian', 2"):
        load({"a.tsv": tabs(rows)})
    for columns in "English,German", "en,de", "2,Deutsch":
        assert load({"a.tsv": tabs(rows)}, columns=columns) == PAIRS


def workbook(path, *sheets):
    book = openpyxl.Workbook()  # its first sheet stays empty
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)
    return [path]


def test_a_workbook_is_read_as_its_sheet_shows(tmp_path, notices):
    pairs = [*PAIRS, (12, "zwölf"), (3.5, "drei\nfünf"), ("Alone.", None)]
    rows = [[], [None, "My words"], [None, "No.", "영어", "독일어"]]
    rows += [[None, i, *pair] for i, pair in enumerate(pairs)]
    data = workbook(tmp_path / "내 문장.XLSX", rows)
    corpus = load_corpus(data, hold_out=False, notify=notices.append)
    assert corpus.val == [*PAIRS, ("12", "zwölf"), ("3.5", "drei fünf")]
    assert corpus.languages == ("en", "de")
    assert "Dropped 1 row: one side is empty (first at row 15)." in notices


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ([PAIRS, PAIRS], "2 filled sheets"),
        ([], "0 filled sheets"),
        ([[(1, "Go."), (2, "No.")]], "Fewer than two"),
        ([[*PAIRS, [None] * 300 + ["x"]]], "over 200 columns"),
    ],
)
def test_a_workbook_that_leaves_doubt_is_refused(tmp_path, sheets, message):
    with pytest.raises(UserError, match=message):
        load_corpus(workbook(tmp_path / "a.xlsx", *sheets))


def test_a_json_array_on_one_line_may_be_longer_than_any_other_line(load):
    assert load(FORMATS["array of records"](PAIRS * 300)) == PAIRS * 300


def test_json_is_read_by_key_whatever_the_first_record_lacks(load):
    records = [{"de": "Allein."}, {"en": None, "de": "Leer."}, {"de": "Ja.", "en": "Yes."}]
    files = {"a.jsonl": jsonl({"t": r} for r in [*records, {"en": "No.", "de": "Nein."}])}
    assert load(files) == [("Yes.", "Ja."), ("No.", "Nein.")]
    assert load(files, columns="de,t.en") == [("Ja.", "Yes."), ("Nein.", "No.")]


def test_it_says_what_it_dropped_and_shows_what_it_read(load, notices):
    rows = [("Title",), ("en", "de"), *PAIRS, (), ("Lonely.", ""), ("", "Allein."), ("en", "de")]
    rows += [("Split", "by a tab", "Geteilt"), ("long " * 401, "lang")]
    corpus = load({"a.tsv": tabs(rows)}, hold_out=True)
    assert sorted(corpus.train + corpus.val) == sorted(PAIRS)
    assert notices == [
        "Skipped 1 row of title, from line 1: 'Title'.",
        "Skipped the header on line 2: 'en', 'de'. --no-header keeps it.",
        "Translating from column 1 'en' to column 2 'de'. --columns A,B chooses otherwise.",
        "Dropped 1 row: empty (first at line 12).",
        "Dropped 2 rows: one side is empty (first at line 13).",
        "Dropped 1 row: the header again (first at line 15).",
        "Dropped 1 row: not 2 cells, so a sentence may have been split (first at line 16).",
        "Dropped 1 row: a side is over 2,000 characters (first at line 17).",
        "Pairs read: 9. The first:",
        "  'I am a student.' -> 'Ich bin ein Student.'",
        "  'Hello, Tom.' -> 'Hallo, Tom.'",
        "  '\"Go,\" she said.' -> '„Geh“, sagte sie.'",
        "Training on 8, and holding out 1 for validation.",
    ]


def test_scoring_keeps_the_long_pairs_that_training_drops(load):
    assert load(aligned([("a" * 5000, "b")])) == [("a" * 5000, "b")]


def test_blank_lines_keep_two_files_paired(load):
    files = {"a.en": "One.\n\nThree.\n4\n\n\n", "a.de": "Eins.\nZwei.\nDrei.\n4\n"}
    assert load(files) == [("One.", "Eins."), ("Three.", "Drei."), ("4", "4")]


def test_the_files_that_macos_leaves_behind_are_ignored(load):
    assert load({"._a.de": "\0\5\26\7", **aligned(PAIRS), "._a.en": "\0"}) == PAIRS


@pytest.mark.parametrize(
    ("files", "columns", "message"),
    [
        ({"a.en": "a\nb\nc\n", "a.de": "a\nb\n"}, None, r"a\.en has 3 lines but .*a\.de has 2"),
        ({"a.csv": "a,b\n", "b.csv": "c,d\n"}, None, "one table"),
        ({"a": "", "b": "", "c": ""}, None, "not 3 files"),
        ({"a.xlsx": "PK\3\4"}, None, "CSV UTF-8"),
        ({"a.csv": ""}, None, "no sentence pairs"),
        ({"a.csv": "en,de\n"}, None, "no sentence pairs"),
        ({"a.en": "Hello, Tom.\nYes, please.\n"}, None, "two aligned files"),
        ({"a.csv": "Go.\n" * 9 + "Me; you.\n"}, None, "do not have two cells"),
        ({"a.csv": "a,b;c\nd,e;f\n"}, None, "commas or at its semicolons"),
        ({"a.csv": 'Hi.,Hallo.\n"Go," he said.,Geh.\n'}, None, "line 2: a cell opens"),
        ({"a.csv": 'Hi.,Hallo.\n"Go.,Geh.\nNo.,Nein.\n'}, None, "line 2: a cell opens"),
        ({"a.csv": "Go.,Geh.\nNo.,Nein.\nHi, Tom.,Hallo.\n"}, None, "line 3, has 3 cells"),
        ({"a.csv": "Hi, Tom.,Hallo.\nYes, do.,Ja.\nGo.,Geh.\n"}, None, "line 3, has 2 cells"),
        ({"a.csv": "id,en,de,notes\n1,Go.,,later\n2,No.,,soon\n"}, None, "Fewer than two"),
        ({"a.tsv": f"Go.\t{CREDIT}\n"}, None, "Fewer than two"),
        ({"a.tsv": "At home\tGo.\tGeh.\nOut\tNo.\tNein.\n"}, None, "More than two.*--columns"),
        ({"a.csv": "en,de\nGo.,Geh.\n"}, "en,fr", "no column 'fr'.*1 'en', 2 'de'"),
        ({"a.csv": "en,en,de\na,b,c\n"}, "en,de", "more than one column 'en'"),
        ({"a.csv": "Go.,Geh.\n"}, "0,1", "no column '0'"),
        ({"a.csv": "Go.,Geh.\n"}, "1,1", "two different columns"),
        ({"a.csv": "Go.,Geh.\n"}, "1", "two different columns"),
        ({"a.jsonl": '["a", "b"]\n{"en": "a",\n'}, None, "line 2, is not JSON"),
        ({"a.json": '[\n{"en": "a", "de": "b"},\n{"en" "c"}]'}, None, "line 3, is not JSON"),
        ({"a.json": '[{"en": "a", "de": "b"}, 7]'}, None, "record 2, is not JSON"),
        ({"a.json": '[{"id": 1, "text": "Go."}]'}, None, "Fewer than two"),
        ({"a.json": "[]"}, None, "no sentence pairs"),
        ({"a.csv": "source,input,output\nA book,Go.,Geh.\n"}, None, "More than two"),
        ({"a.csv": "en-US,en-GB,de\na,b,c\n"}, "English,German", "more than one column"),
        ({"a.csv": "zh-CN,en\na,b\n"}, "zh-TW,en", "no column 'zh-TW'"),
        ({"a.jsonl": "[" * 50_000}, None, "not JSON"),
        ({"a.jsonl": '["a", "\\ud83d"]'}, None, "escape that is not text"),
        ({"a.jsonl": jsonl({f"word {i}": "Wort"} for i in range(300))}, None, "over 200 keys"),
    ],
)
def test_a_broken_or_ambiguous_file_gets_a_message_with_the_cause(load, files, columns, message):
    with pytest.raises(UserError, match=message):
        load(files, columns=columns)


def test_a_stray_carriage_return_shifts_no_pair(load):
    files = {"a.en": "A dog\rruns.\nA cat sleeps.\n", "a.de": "Ein Hund.\nEine\rKatze.\n"}
    expected = [("A dog runs.", "Ein Hund."), ("A cat sleeps.", "Eine Katze.")]
    assert load(files) == expected
    assert load({"a.csv": "A dog\rruns.,Ein Hund.\nA cat sleeps.,Eine\rKatze.\n"}) == expected


def test_a_first_row_of_codes_or_numbers_may_be_a_pair(load):
    assert load({"a.tsv": "deu\teng\tGeh.\tGo.\n"}) == [("Geh.", "Go.")]
    assert load({"a.tsv": "en\tde\nHi.\tHallo.\n"}) == [("Hi.", "Hallo.")]
    assert load({"a.tsv": "1\t2\n2\t4\n"}, columns="1,2") == [("1", "2"), ("2", "4")]


@pytest.mark.parametrize(
    ("files", "languages"),
    [
        (FORMATS["nested"](PAIRS), ("en", "de")),
        (FORMATS["title, margins and empty rows"](PAIRS), ("en", "de")),
        ({"a.csv": sheet([("ko-KR", "English text"), *PAIRS])}, ("ko", "en")),
        (aligned(PAIRS), ("en", "de")),
        (FORMATS["tabs"](PAIRS), None),
        (FORMATS["target first"](PAIRS), None),
    ],
)
def test_a_corpus_knows_the_languages_that_its_file_names(load, files, languages):
    assert load(files, hold_out=True).languages == languages


def test_columns_settle_what_cannot_be_guessed(load):
    numbers = [("12", "twelve"), ("7", "seven")]
    assert load({"a.csv": sheet(numbers)}, columns="1,2") == numbers
    some_notes = {"a.tsv": tabs([*PAIRS[:3], *((*pair, "a note") for pair in PAIRS[3:5])])}
    with pytest.raises(UserError, match="--columns"):
        load(some_notes)
    assert load(some_notes, columns="1,2") == PAIRS[:5]


def test_built_in_corpora_go_by_name():
    assert load_corpus(["toy"]) == toy_corpus()
    for columns in "2,1", "de,en", "German, English":
        backwards = load_corpus(["toy"], columns=columns)
        assert backwards.languages == ("de", "en")
        assert ("Ich bin ein Student.", "I am a student.") in backwards.train
        assert [pair[::-1] for pair in backwards.test] == toy_corpus().test
    with pytest.raises(UserError, match="en,de or de,en"):
        load_corpus(["toy"], columns="en,fr")
    with pytest.raises(UserError, match=r"no file multi30K\. --data takes toy, multi30k"):
        load_corpus(["multi30K"])


def test_no_read_leaves_its_encoding_to_the_locale(tmp_path):
    """With these flags, Python raises wherever the locale would have been asked."""
    for name in "a.txt", "a.txt.gz":
        (tmp_path / name).write_bytes(SAVED["gzip" if ".gz" in name else "plain"]("müde 가\n"))
    code = (
        "from annotated_transformer.text.lines import read_lines\n"
        "print(ascii([list(read_lines(path)) for path in ('a.txt', 'a.txt.gz', None)]))"
    )
    flags = ["-X", "warn_default_encoding", "-W", "error::EncodingWarning"]
    run = subprocess.run(
        [sys.executable, *flags, "-c", code],
        input="müde 가\n".encode(),
        capture_output=True,
        cwd=tmp_path,
        check=True,
    )
    assert run.stdout.decode("ascii").strip() == ascii([["müde 가"]] * 3)


@seeded
@given(st.lists(st.tuples(st.integers(0, 40), st.sampled_from(["go {}.", "Go {}!"])), min_size=1))
def test_validation_shares_no_source_sentence_with_training(drawn):
    drawn = [*drawn, (99, "go {}.")]
    pairs = [(form.format(n), f"{n} translation {i}") for i, (n, form) in enumerate(drawn)]
    train, val = split_pairs(pairs)
    assert train
    assert val
    assert sorted(train + val) == sorted(pairs)
    assert not {t.split()[0] for _, t in train} & {t.split()[0] for _, t in val}
    assert split_pairs(pairs[::-1]) == (train[::-1], val[::-1])


@seeded
@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30))))
def test_no_validation_pair_has_its_mirror_in_training(drawn):
    pairs = [(f"Line {a}.", f"Zeile {b}.") for a, b in [*drawn, (98, 98), (99, 99)]]
    pairs += [(b.lower(), a) for a, b in pairs]
    train, val = split_pairs(pairs)
    assert train and val and sorted(train + val) == sorted(pairs)
    assert not {(b.lower(), a.lower()) for a, b in val} & {(a.lower(), b.lower()) for a, b in train}
    assert split_pairs(pairs[::-1]) == (train[::-1], val[::-1])


def test_a_common_translation_does_not_tie_its_sources_together():
    pairs = [(f"Line {i}.", "Ja.") for i in range(99)] + [("Ja.", "Yes.")]
    assert len(split_pairs(pairs)[1]) == 10


@pytest.mark.parametrize(("size", "held_out"), [(2, 1), (500, 50), (20_000, 1000)])
def test_a_tenth_is_held_out_up_to_a_thousand(size, held_out):
    assert len(split_pairs([(f"Line {i}.", "Zeile.") for i in range(size)])[1]) == held_out


def test_one_source_sentence_cannot_be_split():
    with pytest.raises(UserError, match="two different source sentences"):
        split_pairs([("Go.", "Geh."), ("go!", "Los!")])
