"""Model folders: what is saved comes back, and what is wrong is named."""

import json
import shutil

import pytest
import torch

from annotated_transformer import ModelFolderError, Translator
from annotated_transformer.cli import main
from annotated_transformer.inference.folder import read_folder, save_model
from annotated_transformer.inference.opening import open_model
from annotated_transformer.model import ModelConfig, Transformer
from annotated_transformer.text.tokenizer import Tokenizer
from annotated_transformer.text.toy import toy_corpus

SENTENCES = [source for source, _ in toy_corpus().train[:200]]


def load_model(folder=None, build=None):
    stored = open_model(folder, build)
    return stored.model, stored.tokenizer


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    tokenizer = Tokenizer.train(SENTENCES, 330)
    model = Transformer(ModelConfig(len(tokenizer), 1, 8, 16, 2, positions="learned"))
    folder = tmp_path_factory.mktemp("saved") / "내 모델 1"
    save_model(folder, model, tokenizer, beam=3, alpha=1.2)
    return folder, model, tokenizer


def test_round_trip(saved):
    folder, model, tokenizer = saved
    loaded, loaded_tokenizer = load_model(folder)
    expected = {name: t.half().float() for name, t in model.state_dict().items()}
    torch.testing.assert_close(loaded.state_dict(), expected, rtol=0, atol=0)
    assert (loaded.config, loaded.training) == (model.config, False)
    assert loaded_tokenizer.serialized == tokenizer.serialized
    assert (read_folder(folder).beam, read_folder(folder).alpha) == (3, 1.2)


def test_a_misspelt_setting_is_not_dropped(saved, tmp_path):
    with pytest.raises(TypeError, match="'language'"):
        save_model(tmp_path, *saved[1:], language=("en", "de"))


def test_loading_leaves_the_random_state_alone(saved):
    before = torch.get_rng_state()
    load_model(saved[0])
    assert torch.equal(torch.get_rng_state(), before)


def test_a_config_saved_again_by_a_windows_editor_still_loads(saved, tmp_path):
    config = shutil.copytree(saved[0], tmp_path / "copy") / "config.json"
    config.write_bytes(b"\xef\xbb\xbf" + config.read_bytes().replace(b"\n", b"\r\n"))
    assert load_model(config.parent)[0].config == saved[1].config


def edit(change):
    def damage(folder):
        config = json.loads((folder / "config.json").read_bytes())
        change(config)
        (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")

    return damage


def halve(name):
    def damage(folder):
        content = (folder / name).read_bytes()
        (folder / name).write_bytes(content[: len(content) // 2])

    return damage


def other_tokenizer(folder):
    (folder / "tokenizer.model").write_bytes(Tokenizer.train(SENTENCES[50:], 330).serialized)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def pickled_weights(folder):
    torch.save(Trap(folder.parent / "code ran"), folder / "model.safetensors")


FAULTS = {
    "no folder": (shutil.rmtree, "no folder"),
    "no config": (lambda f: (f / "config.json").unlink(), "no config.json"),
    "no weights": (lambda f: (f / "model.safetensors").unlink(), "no model.safetensors"),
    "no tokenizer": (lambda f: (f / "tokenizer.model").unlink(), "no tokenizer.model"),
    "half a config": (halve("config.json"), "config.json is damaged"),
    "half the weights": (halve("model.safetensors"), "model.safetensors is damaged"),
    "half a tokenizer": (halve("tokenizer.model"), "does not match"),
    "another tokenizer": (other_tokenizer, "does not match"),
    "another h": (edit(lambda c: c["model"].update(h=4)), "does not match"),
    "another library's": (edit(dict.clear), "not ours"),
    "newer": (edit(lambda c: c.update(format_version=4, search=None)), "Upgrade"),
    "a pickle": (pickled_weights, "model.safetensors is damaged"),
}


@pytest.mark.parametrize(("damage", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_one_exception_and_one_line(saved, tmp_path, capsys, damage, message):
    folder = shutil.copytree(saved[0], tmp_path / "copy")
    damage(folder)
    with pytest.raises(ModelFolderError, match=message):
        Translator.load(folder)
    with pytest.raises(SystemExit) as stop:
        main(["attend", "I am.", "--model", str(folder), "--out", str(tmp_path / "a.html")])
    (line,) = capsys.readouterr().err.splitlines()
    assert stop.value.code == 1
    assert message in line
    assert not (tmp_path / "code ran").exists()
