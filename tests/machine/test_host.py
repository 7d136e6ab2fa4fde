"""The library leaves the program that hosts it alone. Only the command line tunes its process."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from annotated_transformer import Translator
from annotated_transformer.inference.mode import evaluating
from annotated_transformer.machine.process import side_by_side

HOST = """
import ctypes, multiprocessing, os, random, signal, sys, threading
import numpy, torch, torch._dynamo

def state():
    classes = torch.Tensor, torch.nn.Module, torch.nn.Linear, torch.nn.Dropout, torch.nn.functional
    return [
        torch.get_rng_state().tolist(), random.getstate(), numpy.random.get_state()[1].tolist(),
        {name: value for name, value in os.environ.items() if "DNN" in name or "THREADS" in name},
        signal.getsignal(signal.SIGINT),
        [{n: v for n, v in vars(each).items() if callable(v)} for each in classes], list(tuned),
        threading.active_count(), multiprocessing.get_start_method(allow_none=True),
    ]

class Spy(ctypes.CDLL):
    def mallopt(self, *setting):
        tuned.append("allocator")

torch.set_num_threads(2)
tuned, ctypes.CDLL, torch.set_num_threads = [], Spy, lambda n: tuned.append("threads")
torch.optim.SGD([torch.zeros(1)])  # whatever torch itself sets up for a first optimiser
before = state()

from dataclasses import replace
from annotated_transformer import Translator, figures
from annotated_transformer.cli import main
from annotated_transformer.text.corpus import Corpus
from annotated_transformer.text.toy import toy_corpus
from annotated_transformer.training import base_run, presets, run, variations

translator = Translator.load("multi30k", device="cpu")
translator.translate(["A dog runs.", "A cat sleeps."], batch_size=1)
translator.trace("A dog runs.")
corpus = Corpus("few", toy_corpus().train[:30], toy_corpus().val[:1])
recipe = replace(presets.TOY, steps=2, warmup=1, batch_tokens=64, beam=1)
run.train(corpus, recipe, "run", device="cpu", progress=False)
base_run.seconds_per_step(corpus, recipe, budget=0)
variations.sweep(corpus, "sweep.json", variations.VARIANTS[:1], [0], recipe)
assert state() == before, [i for i, (a, b) in enumerate(zip(state(), before)) if a != b]

try:
    main(["translate", "--batch-size", "2"])
except SystemExit:
    assert "threads" in tuned and ("allocator" in tuned or sys.platform != "linux")
"""


def test_importing_translating_and_training_change_nothing(tmp_path):
    lines = b"A dog runs.\n" * 4
    subprocess.run([sys.executable, "-c", HOST], input=lines, cwd=tmp_path, check=True, timeout=300)


def test_a_hook_may_call_a_linear_layer_on_any_shape():
    translator = Translator.load("multi30k", device="cpu")
    layer, sentences = translator.model.decoder.layers[0].feed_forward, ["A dog."] * 40
    expected = translator.translate(sentences)
    translator.notify = pytest.fail
    layer.register_forward_hook(lambda part, x, y: y + 0 * part(x[0][0, 0]) if y.dim() == 3 else y)
    translator.model.suits_cache = True
    assert translator.translate(sentences) == expected


def test_traces_from_several_threads_are_each_their_own():
    translator = Translator.load("multi30k", device="cpu")
    translator.model.train()
    pairs = [(f"A {a} runs.", "Ein Hund rennt.") for a in ("dog", "man", "boy", "girl")]
    expected = [translator.trace(*pair).cross for pair in pairs]
    together = threading.Barrier(4, timeout=60)
    # No thread reads its weights before all have been through the model.
    translator.model.register_forward_hook(lambda *_: (together.wait(), None)[1])
    with ThreadPoolExecutor(4) as pool:
        traces = list(pool.map(lambda pair: translator.trace(*pair), pairs))
    torch.testing.assert_close([trace.cross for trace in traces], expected)
    assert all(part.training for part in translator.model.modules())


def test_dropout_stays_off_until_the_last_user_has_left():
    model = torch.nn.Sequential(torch.nn.Dropout(), torch.nn.Dropout().eval())
    first, second = evaluating(model), evaluating(model)
    with torch.enable_grad():  # the blocks end out of order, as two threads' may
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert not model[0].training
        second.__exit__(None, None, None)
    assert [part.training for part in model] == [True, False]


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_workers_share_the_threads_and_give_them_back(two_threads):
    results = side_by_side(lambda job: (job, torch.get_num_threads()), range(5))
    assert results == [(job, 1) for job in range(5)]
    with pytest.raises(ZeroDivisionError):
        side_by_side(lambda job: 1 / job, [1, 0, 2])
    with ThreadPoolExecutor(1) as later:
        assert later.submit(torch.get_num_threads).result() == torch.get_num_threads() == 2


def test_batches_side_by_side_equal_sentences_one_by_one(two_threads):
    translator = Translator.load("multi30k", device="cpu")
    translator.model.train()  # no worker may turn dropout back on under another
    sentences = ["A dog runs.", "Two girls are singing on a stage.", "I am a student.", "A cat."]
    expected = [translator.translate([sentence])[0] for sentence in sentences]
    translator.map = side_by_side
    assert translator.translate(sentences, batch_size=1) == expected
    assert translator.model.training
