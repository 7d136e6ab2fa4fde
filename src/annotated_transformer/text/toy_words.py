"""The toy grammar's dictionary. The German is model-written.

Every English word has one German word, so every English sentence has one translation: "you" is
always "du", and a teacher is a "Lehrer" unless the subject of the sentence is female.
"""

from typing import NamedTuple

from annotated_transformer.text.alignment import rows


class Noun(NamedTuple):
    english: str
    gender: str  # m, f, n, or p for a plural
    nominative: str
    accusative: str
    dative: str


class Verb(NamedTuple):
    english: list[str]  # see, sees, seen
    german: list[str]  # the five forms that agree with a subject, then the past participle
    objects: list[Noun]  # empty if it takes no object
    case: str = "accusative"


def _nouns(table: str) -> list[Noun]:
    """Rows of English, gender and German forms. A form that is left out repeats the one before."""
    return [Noun(*row, *[row[-1]] * (5 - len(row))) for row in rows(table)]


def _verb(english: str, german: str, objects: list[Noun], case: str = "accusative") -> Verb:
    return Verb(english.split(), german.split(), objects, case)


PEOPLE = _nouns("""man m Mann, woman f Frau, child n Kind, boy m Junge Jungen, girl n Mädchen,
    student m Student Studenten, teacher m Lehrer, doctor m Arzt, mother f Mutter, father m Vater,
    men p Männer Männer Männern, women p Frauen, children p Kinder Kinder Kindern,
    students p Studenten""")
ANIMALS = _nouns("""dog m Hund, cat f Katze, horse n Pferd, bird m Vogel, cow f Kuh,
    dogs p Hunde Hunde Hunden, cats p Katzen""")
THINGS = _nouns("""ball m Ball, table m Tisch, hat m Hut, chair m Stuhl, bag f Tasche,
    jacket f Jacke, guitar f Gitarre, lamp f Lampe, car n Auto, house n Haus, bicycle n Fahrrad,
    book n Buch, shoes p Schuhe Schuhe Schuhen""")
TEXTS = _nouns("book n Buch, letter m Brief, story f Geschichte, poem n Gedicht, books p Bücher")
FOODS = _nouns("apple m Apfel, cake m Kuchen, banana f Banane, pizza f Pizza, egg n Ei")
FEMALE = {"she", "woman", "girl", "mother", "women"}

# English, then the masculine, feminine, masculine plural and feminine plural.
PROFESSIONS = rows("""student Student Studentin Studenten Studentinnen,
    teacher Lehrer Lehrerin Lehrer Lehrerinnen, doctor Arzt Ärztin Ärzte Ärztinnen,
    cook Koch Köchin Köche Köchinnen, singer Sänger Sängerin Sänger Sängerinnen,
    artist Künstler Künstlerin Künstler Künstlerinnen, baker Bäcker Bäckerin Bäcker Bäckerinnen,
    musician Musiker Musikerin Musiker Musikerinnen, pilot Pilot Pilotin Piloten Pilotinnen,
    dancer Tänzer Tänzerin Tänzer Tänzerinnen, painter Maler Malerin Maler Malerinnen,
    engineer Ingenieur Ingenieurin Ingenieure Ingenieurinnen""")

STATES = rows("""tired müde, happy glücklich, sad traurig, hungry hungrig, young jung, old alt,
    sick krank, strong stark, friendly freundlich, clever klug""")
LIVING = rows("young jung, old alt, small klein, tired müde, happy glücklich, hungry hungrig")
SKILLED = rows("good gut, young jung, new neu, famous berühmt")
LOOKS = rows("red rot, blue blau, green grün, black schwarz, white weiß, new neu, old alt")
SIZES = rows("small klein, big groß, good gut")

# A verb agrees with its subject in one of five forms: ich, du, er, wir (the infinitive too), sie.
PRONOUNS = [("I", "ich", 0), ("you", "du", 1), ("he", "er", 2), ("she", "sie", 2)]
PRONOUNS += [("we", "wir", 3), ("they", "sie", 4)]
BE = rows("am bin, are bist, is ist, are sind, are sind")
HAVE = rows("have habe, have hast, has hat, have haben, have haben")
KNOW = rows("know weiß, know weißt, knows weiß, know wissen, know wissen")
THINK = rows("think denke, think denkst, thinks denkt, think denken, think denken")
MODALS = [
    rows("can kann, can kannst, can kann, can können, can können"),
    rows("must muss, must musst, must muss, must müssen, must müssen"),
    rows("will werde, will wirst, will wird, will werden, will werden"),
]

VERBS = [
    _verb("see sees seen", "sehe siehst sieht sehen sehen gesehen", PEOPLE + ANIMALS + THINGS),
    _verb("find finds found", "finde findest findet finden finden gefunden", ANIMALS + THINGS),
    _verb("hear hears heard", "höre hörst hört hören hören gehört", PEOPLE + ANIMALS),
    _verb("buy buys bought", "kaufe kaufst kauft kaufen kaufen gekauft", THINGS + FOODS),
    _verb("paint paints painted", "male malst malt malen malen gemalt", PEOPLE + ANIMALS),
    _verb("read reads read", "lese liest liest lesen lesen gelesen", TEXTS),
    _verb(
        "write writes written", "schreibe schreibst schreibt schreiben schreiben geschrieben", TEXTS
    ),
    _verb("eat eats eaten", "esse isst isst essen essen gegessen", FOODS),
    _verb("help helps helped", "helfe hilfst hilft helfen helfen geholfen", PEOPLE, "dative"),
    _verb("thank thanks thanked", "danke dankst dankt danken danken gedankt", PEOPLE, "dative"),
    _verb("sleep sleeps slept", "schlafe schläfst schläft schlafen schlafen geschlafen", []),
    _verb("sing sings sung", "singe singst singt singen singen gesungen", []),
    _verb("dance dances danced", "tanze tanzt tanzt tanzen tanzen getanzt", []),
    _verb("work works worked", "arbeite arbeitest arbeitet arbeiten arbeiten gearbeitet", []),
]
ADVERBS = rows("today heute, now jetzt, sometimes manchmal, perhaps vielleicht")
PLACES = [
    [("in the", "im"), ("park", "Park")],
    [("in the", "im"), ("garden", "Garten")],
    [("in", "in"), ("the", "der"), ("city", "Stadt")],
    [("on", "auf"), ("the", "der"), ("street", "Straße")],
]

# For each case and gender: "the", the adjective's ending after it, "a", and the ending after that.
DECLENSION = {
    "nominative": {"m": "der e ein er", "f": "die e eine e", "n": "das e ein es", "p": "die en"},
    "accusative": {"m": "den en einen en", "f": "die e eine e", "n": "das e ein es", "p": "die en"},
    "dative": {
        "m": "dem en einem en",
        "f": "der en einer en",
        "n": "dem en einem en",
        "p": "den en",
    },
}
