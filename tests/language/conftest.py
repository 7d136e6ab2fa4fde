"""Small checkpoints with every weight random, written by `transformers`."""

import functools
import json
import shutil

import pytest
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from annotated_transformer.cli import main

SHAPE = {
    "vocab_size": 256,
    "hidden_size": 24,
    "num_hidden_layers": 2,
    "num_attention_heads": 6,
    "max_position_embeddings": 64,
    "bos_token_id": None,
    "eos_token_id": None,
}
LLAMA = {"intermediate_size": 40, "num_key_value_heads": 2, "rms_norm_eps": 0.01}
KINDS = {  # each ε is large enough to show if it is ignored
    "gpt2": {"n_inner": 40, "layer_norm_epsilon": 0.01},
    "llama": LLAMA | {"tie_word_embeddings": True, "rope_parameters": {"rope_theta": 50.0}},
    "mistral": LLAMA | {"head_dim": 8, "sliding_window": 3},
    "bert": {"intermediate_size": 40, "layer_norm_eps": 0.01},
}


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """`checkpoint(kind)` is their model and its folder. The tokens are the 256 bytes."""

    @functools.cache
    def make(kind, task=None, **settings):
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(kind, **SHAPE | KINDS[kind] | settings)
        task = task or ("AutoModelForMaskedLM" if kind == "bert" else "AutoModelForCausalLM")
        model = getattr(transformers, task).from_config(config).eval()
        for parameter in model.parameters():
            torch.nn.init.normal_(parameter, std=0.5)
        folder = tmp_path_factory.mktemp(kind) / "내 모델"
        model.save_pretrained(folder)
        alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
        tokenizer = Tokenizer(models.BPE({letter: i for i, letter in enumerate(alphabet)}, []))
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.decoder = decoders.ByteLevel()
        tokenizer.enable_truncation(4)  # which the loader must switch off
        (folder / "tokenizer.json").write_text(tokenizer.to_str(), encoding="utf-8")
        return model, folder

    return make


@pytest.fixture
def copy(checkpoint, tmp_path):
    """A folder to change: its config gets these settings, and loses those that are `without`."""

    def make(kind, without=(), made_with=None, **settings):
        folder = shutil.copytree(checkpoint(kind, **made_with or {})[1], tmp_path / "copy")
        config = json.loads((folder / "config.json").read_bytes())
        config = {name: value for name, value in config.items() if name not in without} | settings
        (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
        return folder

    return make


@pytest.fixture
def command(capsys):
    """Runs a command. Returns its exit status, output and notices."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([*map(str, arguments)])
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def refusal(command):
    """The one line with which a command fails."""

    def run(*arguments):
        status, out, error = command(*arguments)
        assert (status, out, error.count("\n")) == (1, "", 1), error
        return error

    return run
