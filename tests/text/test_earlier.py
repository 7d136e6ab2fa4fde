from pathlib import Path

from annotated_transformer.text.earlier import corpus_with_checksum

PAIRS = Path(__file__).parents[1] / "released" / "c5eb274" / "pairs.tsv"


def test_the_pairs_of_a_stored_run_are_found_until_they_change(tmp_path):
    path = tmp_path / "pairs.tsv"
    for data in PAIRS.read_bytes(), PAIRS.read_bytes().replace(b"\r", b"\n"):
        path.write_bytes(data)
        corpus = corpus_with_checksum({"data": [str(path)]}, "b67e793c9386")
        assert len(corpus.train + corpus.val) == 41
    path.write_bytes(PAIRS.read_bytes() + b"Go.\tGeh.\n")
    assert corpus_with_checksum({"data": [str(path)]}, "b67e793c9386") is None
