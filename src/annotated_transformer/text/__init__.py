"""From files to batches: corpora, the tokenizer, and batching by length."""
