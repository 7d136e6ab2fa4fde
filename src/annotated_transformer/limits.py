"""How much is accepted. Past a limit there is a message, never a silent cut."""

# Any line of any file. It keeps a file without line breaks from filling the memory.
MAX_LINE_CHARACTERS = 100_000

# One sentence to translate. Attention's memory grows with the square of this.
MAX_SOURCE_TOKENS = 2_048

# Either side of a training pair. A longer pair is dropped, and counted.
MAX_TRAINING_CHARACTERS = 2_000

# One file of a corpus, which is held in memory whole. Every line counts as a pair.
MAX_PAIRS = 2_000_000
MAX_CORPUS_CHARACTERS = 400_000_000

MAX_TEXT_BYTES = 200_000_000  # of a text for a language model

MAX_TRAINING_TOKENS = 512  # a side; one longer pair would take more memory than a whole batch
MAX_KEYS = 200  # columns of a workbook, or keys of a JSON file: every row has a cell for each
MAX_BEAM, MAX_ALPHA = 64, 10
MAX_TRACE_TOKENS = 256  # a trace keeps every head's weights, and a picture has to show them
MAX_EXPLORER_TOKENS = 128  # of a sentence or a given target; its page holds those weights too
MAX_LIVE_PARAMETERS = 50_000_000  # `attend --live` puts them all into one page

EXTRA_TOKENS = 50  # a translation is at most this much longer than its source
MAX_WORK_FILES, MAX_WORK_BYTES = 5_000, 500_000_000  # of one student, which `grade` copies
