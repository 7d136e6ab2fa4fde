"""Draw the heatmap on the book's front page and in the README, from the shipped model.

Run `python -m benchmarks.front_figure` whenever that model changes.
"""

from pathlib import Path

from annotated_transformer import Translator
from annotated_transformer.figures import save_attention

# German holds the verb back to the end, so the dark cells have to leave the diagonal.
SENTENCE = "A girl is trying to catch a red ball."
OUT = Path(__file__).parents[1] / "book" / "_static" / "heatmap.png"


def main() -> None:
    trace = Translator.load("multi30k", device="cpu").trace(SENTENCE)
    save_attention(trace, OUT)
    print(f"{OUT.name}: {SENTENCE} -> {trace.translation}")


if __name__ == "__main__":
    main()
