"""GPT-2, SmolLM2 and BERT in the package's layers, against `transformers`. They take 1.5 GB."""

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer

from annotated_transformer import ModelFolderError, UserError
from annotated_transformer.language import experiments, generate
from annotated_transformer.language.pretrained import BERT, GPT2, SMOLLM2, load_pretrained
from annotated_transformer.training.records import load_record

PROMPTS = ["The capital of France is", "In 2017, eight people wrote a paper about attention. They"]


def load(name, missing):
    try:
        return load_pretrained(name)
    except ModelFolderError:  # the files are here, and we cannot load them: that is a failure
        raise
    except UserError as error:
        missing(str(error))


def assert_as_recorded(likeliest, recorded):
    assert dict(likeliest) == pytest.approx(dict(recorded), rel=0.01)


@pytest.mark.parametrize("name, record", [(GPT2, "gpt2"), (SMOLLM2, "smollm2")])
@torch.no_grad()
def test_a_decoder_gives_their_logits_and_their_fifty_greedy_tokens(name, record, missing):
    ours = load(name, missing)
    theirs = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    prompts = [ours.encode(prompt) for prompt in PROMPTS]
    assert prompts == AutoTokenizer.from_pretrained(name)(PROMPTS).input_ids
    assert len(prompts[0]) < len(prompts[1])

    written = generate(ours.model, prompts, 50, temperature=0)
    for prompt, new in zip(prompts, written):
        text = torch.tensor([prompt + new])
        logits = theirs(text).logits
        torch.testing.assert_close(ours.model(text), logits, atol=1e-3, rtol=0)
        # One pass shows what they would choose at every step, at a fiftieth of the cost.
        assert len(new) == 50 and logits[0, len(prompt) - 1 : -1].argmax(dim=-1).tolist() == new
    alone = "".join(ours.write(PROMPTS[0], 50, temperature=0))
    assert alone == ours.tokenizer.decode(written[0])

    shown = load_record(record)  # what the chapter shows without the weights
    assert alone.startswith(shown["writing"]["texts"]["greedy"])
    assert_as_recorded(ours.likeliest(PROMPTS[0]), shown["writing"]["likeliest"])
    assert experiments.cache_bytes(ours) == shown["cache_bytes"]


@torch.no_grad()
def test_bert_gives_their_logits_in_a_padded_batch(missing):
    ours, theirs = load(BERT, missing), AutoModelForMaskedLM.from_pretrained(BERT)
    texts = ["The capital of France is [MASK].", "I am a [MASK], and I am writing my thesis."]
    batch = AutoTokenizer.from_pretrained(BERT)(texts, padding=True, return_tensors="pt")
    assert ours.encode(texts[1]) == batch.input_ids[1].tolist()
    logits = theirs(**batch).logits
    torch.testing.assert_close(ours.model(batch.input_ids), logits, atol=1e-3, rtol=0)

    assert ours.likeliest(texts[0])[0][0] == "paris"
    for text, likeliest in experiments.blanks(ours).items():
        assert_as_recorded(likeliest, load_record("bert")["blanks"][text])
    with pytest.raises(UserError, match=r"write \[MASK\] once"):
        ours.likeliest("There is no blank here.")


def test_a_chat_model_answers_and_stops(missing):
    name = f"{SMOLLM2}-Instruct"
    answer = "".join(load(name, missing).write("What is the capital of Spain?", temperature=0))
    assert answer == "The capital of Spain is Madrid."
