"""Multi30k: 29,000 English image captions with German translations, downloaded on first use.

Elliott, Frank, Sima'an and Specia, "Multi30K: Multilingual English-German Image Descriptions",
2016. It is offered for non-commercial research and education.
"""

import gzip

from annotated_transformer.text.corpus import Corpus, Pair
from annotated_transformer.text.downloads import checked_file, corpus_folder
from annotated_transformer.text.toy import toy_corpus

COMMIT = "a3d2e0d26b56f3846f66a952536ffed4e401d05a"
URL = f"https://raw.githubusercontent.com/multi30k/dataset/{COMMIT}/data/task1/raw"
SHA256 = {
    "test_2016_flickr.de.gz": "9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8",
    "test_2016_flickr.en.gz": "611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9",
    "train.de.gz": "726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6",
    "train.en.gz": "d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f",
    "val.de.gz": "f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a",
    "val.en.gz": "14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28",
}
SAMPLES = (  # our own sentences: records are published, and Multi30k's may not be
    "I am a student.",
    "A brown dog is swimming across a lake.",
    "Two women in green jackets are waiting for the train.",
    "A child who has lost his hat is crying in the snow.",
    "The committee postponed its decision until Thursday.",
)


def multi30k_available() -> bool:
    """Whether all six files are here. This never downloads."""
    return all((corpus_folder("multi30k") / name).is_file() for name in SHA256)


def load_multi30k() -> Corpus:
    """The train, val and test2016 splits, exactly as published. Missing files are downloaded."""
    train, val, test = map(_pairs, ["train", "val", "test_2016_flickr"])
    # Captions hardly ever say "I am", and the toy grammar does.
    return Corpus("multi30k", train, val, test, ("en", "de"), toy_corpus().train, SAMPLES)


def _pairs(split: str) -> list[Pair]:
    return list(zip(_lines(f"{split}.en.gz"), _lines(f"{split}.de.gz"), strict=True))


def _lines(name: str) -> list[str]:
    packed = checked_file("multi30k", f"{URL}/{name}", SHA256[name])
    return gzip.decompress(packed).decode("utf-8").rstrip("\n").split("\n")
