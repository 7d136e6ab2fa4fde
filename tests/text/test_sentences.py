"""Where a sentence ends. In each case, ¦ stands for a space at which the line is to be split."""

import pytest

from annotated_transformer.text.sentences import split_sentences

CASES = [
    ("en", "Call me.¦Dinner is ready.¦It is OK.¦She said no.¦He is ill.¦So am I.¦Tom is not."),
    ("en", 'He said, "I am tired.¦I want to sleep."¦Then he left.'),
    ("en", '"Are you ill?" he asked.¦“Yes!”¦(It was true.)¦5 people came.'),
    ("en", "Dr. Smith met Mrs. Lee and John F. Kennedy at 5 p.m. on Friday."),
    ("en", "See Fig. 3, e.g. Tom, etc. and pay 3.50 at www.a.org.¦I am 18.¦Tom is 20."),
    ("en", "I live in the U.S.¦It is big.¦It is John's.¦{name} knows."),
    ("en", "call me.¦dinner is at 5 p.m. today.¦are you there?¦good"),
    ("en", '<i>I am tired.</i>¦<a title="Go. Now">Sleep!</a>'),
    ("en", "Good morning 🙂¦How are you?"),
    ("de", "Heute ist mein 18. Geburtstag.¦Er kam z. B. am 3. Mai.¦Ich bin 18.¦Du auch."),
    ("", "Heute ist mein 18. Geburtstag."),
    ("afrikaans", "Dit is goed.¦Dankie."),
    ("ko", "안녕하세요.¦저는 학생입니다."),
    ("hi", "मैं ठीक हूँ।¦आप कैसे हैं?"),
]


@pytest.mark.parametrize(("language", "marked"), CASES)
def test_a_line_is_split_where_a_reader_would(language, marked):
    assert split_sentences(marked.replace("¦", " "), language) == marked.split("¦")


def test_chinese_and_japanese_need_no_space():
    parts = ["你好！？", "他说：“我累了。”", "「行こう。」と言った。", "はい。"]
    assert split_sentences("".join(parts), "ja") == split_sentences(" ".join(parts), "ja") == parts
