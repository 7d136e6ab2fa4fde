"""Pretrained weights in the package's layers, against `transformers`."""

import shutil

import huggingface_hub.constants
import pytest
import torch
from PIL import Image
from sklearn.datasets import load_sample_image
from transformers import AutoImageProcessor, ViTConfig, ViTForImageClassification

from annotated_transformer import ModelFolderError, UserError
from annotated_transformer.training.records import load_record
from annotated_transformer.vision.experiments import look, position_cosines
from annotated_transformer.vision.pretrained import REPOSITORY, load_pretrained, prepare_photograph


@pytest.fixture(scope="module")
def pretrained(missing):
    try:
        return load_pretrained()
    except ModelFolderError:  # the files are here, and we cannot load them: that is a failure
        raise
    except UserError as error:
        missing(str(error))


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """A small ViT from `transformers` with every weight random, and the folder it is saved in."""
    torch.manual_seed(0)
    config = ViTConfig(
        hidden_size=24,
        num_hidden_layers=2,
        num_attention_heads=3,
        intermediate_size=40,
        image_size=12,
        patch_size=4,
        layer_norm_eps=0.01,  # large enough to show if it is ignored
        id2label={i: f"class {i}" for i in range(12)},  # as text, 10 sorts before 2
    )
    model = ViTForImageClassification(config).eval()
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    folder = tmp_path_factory.mktemp("vit") / "내 모델"
    model.save_pretrained(folder)
    return model, folder


@torch.no_grad()
def test_pretrained_logits_equal_those_of_transformers(pretrained):
    ours, labels = pretrained
    theirs = ViTForImageClassification.from_pretrained(REPOSITORY).eval()
    photographs = [Image.fromarray(load_sample_image(n)) for n in ("china.jpg", "flower.jpg")]
    images = torch.cat([prepare_photograph(photograph) for photograph in photographs])
    torch.testing.assert_close(ours(images), theirs(images).logits, atol=1e-3, rtol=0)
    assert dict(enumerate(labels)) == theirs.config.id2label


def test_the_chapters_record_is_what_the_weights_give(pretrained):
    record, picture = load_record("vit"), Image.fromarray(load_sample_image("china.jpg"))
    seen = look(*pretrained, prepare_photograph(picture))
    assert dict(seen["likeliest"]) == pytest.approx(dict(record["look"]["likeliest"]), abs=0.01)
    torch.testing.assert_close(seen["looks"], record["look"]["looks"], atol=2e-3, rtol=0)
    cosines = position_cosines(pretrained[0])["cosines"]
    torch.testing.assert_close(cosines, record["position_cosines"]["cosines"], atol=1e-3, rtol=0)


def test_a_photograph_is_prepared_as_transformers_prepares_it(pretrained):
    photograph = Image.fromarray(load_sample_image("china.jpg"))
    theirs = AutoImageProcessor.from_pretrained(REPOSITORY)(photograph, return_tensors="pt")
    torch.testing.assert_close(prepare_photograph(photograph), theirs.pixel_values)


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGBA", "CMYK"])
def test_any_kind_of_picture_becomes_three_channels(mode):
    white = Image.new("RGB", (5, 3), "white").convert(mode)
    assert torch.equal(prepare_photograph(white, size=4), torch.ones(1, 3, 4, 4))


def test_a_vit_of_another_shape_loads_from_a_folder(small):
    theirs, folder = small
    ours, labels = load_pretrained(folder)
    images = torch.randn(3, 3, 12, 12)
    torch.testing.assert_close(ours(images), theirs(images).logits)
    assert labels == [f"class {i}" for i in range(12)]
    assert not ours.training
    assert all(parameter.requires_grad for parameter in ours.parameters())  # it can be fine-tuned


@pytest.mark.parametrize("activation", ["gelu", "gelu_pytorch_tanh", "relu"])
def test_a_vit_in_bfloat16_with_no_names_for_its_classes_loads(small, tmp_path, activation):
    settings = small[0].config.to_diff_dict() | {"hidden_act": activation}
    del settings["id2label"], settings["label2id"]
    model = ViTForImageClassification(ViTConfig(**settings))
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    model.bfloat16().save_pretrained(tmp_path)
    assert b"id2label" not in (tmp_path / "config.json").read_bytes()
    (ours, labels), images = load_pretrained(tmp_path), torch.randn(3, 3, 12, 12)
    torch.testing.assert_close(ours(images), model.float()(images).logits)
    assert dict(enumerate(labels)) == model.config.id2label


def test_a_vit_with_no_classifier_is_named(small, tmp_path):
    small[0].vit.save_pretrained(tmp_path)
    with pytest.raises(ModelFolderError, match="is a ViTModel.* ViTForImageClassification"):
        load_pretrained(tmp_path)


def test_a_vit_whose_second_half_is_zeros_is_refused(small, tmp_path):
    file = shutil.copytree(small[1], tmp_path / "copy") / "model.safetensors"
    whole = file.read_bytes()
    file.write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))
    with pytest.raises(ModelFolderError, match="zeros"):
        load_pretrained(file.parent)


@pytest.mark.parametrize("name", ["config.json", "model.safetensors"])
@pytest.mark.parametrize("content", [None, b"", b"{}", b"[1]"])
def test_a_missing_or_damaged_file_is_refused(small, tmp_path, name, content):
    folder = shutil.copytree(small[1], tmp_path / "copy")
    (folder / name).unlink()
    if content is not None:
        (folder / name).write_bytes(content)
    with pytest.raises(ModelFolderError, match=f"has no {name}|{name} is damaged|model_type"):
        load_pretrained(folder)


def test_a_failed_download_names_the_file_and_the_way_out(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(UserError, match=r"config\.json could not be downloaded"):
        load_pretrained()
