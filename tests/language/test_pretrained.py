"""Using a language model: `generate`, a chat's template, saving it, and `attend`."""

import html
import json
import re

import pytest
import torch
import transformers
from tokenizers import Tokenizer, processors

from annotated_transformer import UserError, figures
from annotated_transformer.language import Architecture, build_model, generate, pretrained
from annotated_transformer.language.chat import as_conversation
from annotated_transformer.language.pretrained import Pretrained, load_pretrained
from annotated_transformer.text.tokenizer import Tokenizer as OurTokenizer

TEMPLATE = """{{ bos_token }}
{% for message in messages %}
  {% if message.role == 'tool' %}{% continue %}{% endif %}
  {% generation %}
{{ message.role }}:{{ message.content | tojson }}{{ eos_token }}
  {% endgeneration %}
{% endfor %}
{% if add_generation_prompt and tools is none %}A:{% endif %}"""


def greedy(folder, ids, **settings):
    """What `transformers` writes after these tokens."""
    theirs = transformers.AutoModelForCausalLM.from_pretrained(folder)
    settings = {"max_new_tokens": 10, "do_sample": False} | settings
    return theirs.generate(torch.tensor([ids]), **settings)[0, len(ids) :].tolist()


def written(command, prompt, folder, *options):
    call = "generate", prompt, "--model", folder, "--tokens", 10, "--temperature", 0
    status, out, error = command(*call, *options)
    assert (status, error) == (0, "")
    return out.removesuffix("\n")


def test_the_command_prints_the_continuation_alone(checkpoint, command):
    folder = checkpoint("gpt2")[1]
    model = load_pretrained(folder)
    expected = model.tokenizer.decode(greedy(folder, model.encode("I am a student")))
    assert written(command, "I am a student", folder) == expected


def test_only_a_seed_makes_the_command_repeat_itself(checkpoint, command):
    call = "generate", "Hello", "--model", checkpoint("gpt2")[1], "--temperature", 5
    assert command(*call, "--seed", 1) == command(*call, "--seed", 1) != command(*call, "--seed", 2)
    assert command(*call) != command(*call)


@pytest.mark.parametrize(
    "arguments, words",
    [
        ([""], "empty"),
        (["\udcff"], "UTF-8"),
        (["Hello" * 13], "65 tokens is more than the 64"),
        (["Hello", "--temperature", "inf"], "temperature"),
        (["Hello", "--top-p", 0], "top-p"),
    ],
)
def test_a_bad_prompt_or_setting_gets_one_line(checkpoint, refusal, arguments, words):
    assert words in refusal("generate", *arguments, "--model", checkpoint("gpt2")[1])


def test_a_letter_of_several_tokens_is_written_whole(checkpoint, monkeypatch):
    model = load_pretrained(checkpoint("gpt2")[1])
    ids = model.encode("학생 é")
    monkeypatch.setattr(pretrained, "sampling_steps", lambda *_: ([i] for i in ids))
    assert [text for text in model.write("I am ") if text] == ["학", "생", " ", "é"]


@pytest.mark.parametrize("file", ["config.json", "generation_config.json"])
@pytest.mark.parametrize("as_list", [False, True])
def test_writing_ends_at_a_stop_token_of_either_file(copy, command, file, as_list):
    folder = copy("llama")
    model = load_pretrained(folder)
    prompt = model.encode("I am a student")
    end = greedy(folder, prompt)[4]
    settings = json.loads((folder / file).read_bytes()) | {
        "eos_token_id": [end] if as_list else end
    }
    (folder / "generation_config.json").unlink()
    (folder / file).write_text(json.dumps(settings), encoding="utf-8")
    *theirs, last = greedy(folder, prompt)
    assert last == end and len(theirs) <= 4
    assert written(command, "I am a student", folder) == model.tokenizer.decode(theirs)


@pytest.fixture
def chat_model(copy):
    """Their tokenizer and its folder. It begins a bare text with a token, as the template does."""
    folder = copy("llama", made_with={"vocab_size": 264})
    tokenizer = Tokenizer.from_buffer((folder / "tokenizer.json").read_bytes())
    tokenizer.no_truncation()
    tokenizer.add_special_tokens(["<s>", "</s>"])
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", None, [("<s>", 256)])
    theirs = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<s>", eos_token="</s>", chat_template=TEMPLATE
    )
    theirs.save_pretrained(folder)
    return theirs, folder


@pytest.mark.parametrize("kept", ["in its own file", "in the config", "in a list"])
def test_a_chat_model_gets_the_tokens_that_transformers_gives_it(chat_model, monkeypatch, kept):
    (theirs, folder), question = chat_model, "<é> {{ 1 }}?"
    if kept != "in its own file":
        (folder / "chat_template.jinja").unlink()
        named = [{"name": "tool_use", "template": "no"}, {"name": "default", "template": TEMPLATE}]
        about = {"bos_token": {"content": "<s>"}, "eos_token": "</s>", "add_bos_token": True}
        about["chat_template"] = named if kept == "in a list" else TEMPLATE
        (folder / "tokenizer_config.json").write_text(json.dumps(about), encoding="utf-8")
    given = []
    monkeypatch.setattr(pretrained, "sampling_steps", lambda _, ids, *__: given.extend(ids) or [])
    for raw in (False, True):
        list(load_pretrained(folder).write(question, raw=raw))
    asked = [{"role": "user", "content": question}]
    expected = theirs.apply_chat_template(asked, add_generation_prompt=True)["input_ids"]
    assert given == [expected, theirs.encode(question)]


def test_a_saved_chat_model_still_answers_and_raw_gives_the_bare_prompt(
    chat_model, command, tmp_path
):
    theirs, folder = chat_model
    load_pretrained(folder).save(tmp_path / "mine")
    asked = [{"role": "user", "content": "Hi"}]
    chat = theirs.apply_chat_template(asked, add_generation_prompt=True)["input_ids"]
    answer, bare = (
        theirs.decode(greedy(folder, ids), skip_special_tokens=True)
        for ids in (chat, theirs.encode("Hi"))
    )
    assert written(command, "Hi", tmp_path / "mine") == answer != bare
    assert written(command, "Hi", tmp_path / "mine", "--raw") == bare


@pytest.mark.parametrize(
    "template, words",
    [
        ("{{ messages.__class__.__name__ }}", "unsafe"),
        ("{{ messages.append(1) }}", "unsafe"),
        ("{{ raise_exception('a system message comes first') }}", "a system message comes first"),
        ("{% if %}", "Expected an expression"),
    ],
)
def test_a_template_that_fails_or_leaves_the_sandbox_names_the_way_out(template, words):
    with pytest.raises(UserError, match=f"{words}.*--raw"):
        as_conversation({"template": template, "tokens": {}}, "Hi")


@pytest.mark.parametrize("kind", ["gpt2", "llama", "mistral", "bert"])
def test_a_fine_tuned_checkpoint_is_saved_and_opens_with_no_build(copy, tmp_path, capsys, kind):
    tuned = load_pretrained(copy(kind, eos_token_id=7))
    tokens = torch.tensor([tuned.encode("I am a student")])
    before = tuned.model(tokens)
    before.square().mean().backward()
    torch.optim.SGD(tuned.model.parameters(), lr=0.01).step()
    capsys.readouterr()
    tuned.save(tmp_path / "mine")
    again = load_pretrained(tmp_path / "mine")
    torch.testing.assert_close(again.model(tokens), tuned.model(tokens), atol=1e-4, rtol=0)
    assert not torch.allclose(again.model(tokens), before, atol=1e-3)
    assert again.stop == (7,) and capsys.readouterr().err == ""


def test_a_readers_module_is_not_saved_as_a_translator(checkpoint, tmp_path):
    def table(config):
        return torch.nn.Embedding(256, 256)

    tokenizer = load_pretrained(checkpoint("gpt2")[1]).tokenizer
    with pytest.raises(UserError, match='stacks="decoder"'):
        Pretrained(build_model(Architecture(256), table), tokenizer).save(tmp_path, table)
    mine = Pretrained(build_model(Architecture(256, stacks="decoder"), table), tokenizer)
    mine.save(tmp_path, table)
    everything = load_pretrained(tmp_path, table).likeliest("I am", count=1000)
    assert everything == mine.likeliest("I am", count=256)


def test_a_model_with_our_own_tokenizer_writes_and_is_drawn(command, tmp_path):
    tokenizer = OurTokenizer.train(["I am a student.", "You are a teacher."], 300)
    torch.manual_seed(0)
    model = build_model(Architecture(len(tokenizer), 1, 8, 8, 2, stacks="decoder", tied=False))
    Pretrained(model, tokenizer).save(tmp_path / "mine")
    ids = tokenizer.encode("I am")
    (new,) = generate(model, [ids], 10, temperature=0)
    assert "I am" + written(command, "I am", tmp_path / "mine") == tokenizer.decode(ids + new)
    assert load_pretrained(tmp_path / "mine").trace("I am").source == tokenizer.pieces(ids)


@pytest.mark.parametrize("kind", ["gpt2", "mistral", "bert"])
def test_a_trace_has_their_weights_and_only_the_kind_that_the_model_has(checkpoint, kind):
    theirs, folder = checkpoint(kind)
    model = load_pretrained(folder)
    trace = model.trace("I am é\n")
    theirs = type(theirs).from_pretrained(folder, attn_implementation="eager")
    expected = theirs(torch.tensor([model.encode("I am é\n")]), output_attentions=True).attentions
    has, lacks = (
        (trace.encoder, trace.decoder) if kind == "bert" else (trace.decoder, trace.encoder)
    )
    torch.testing.assert_close(has, torch.cat(expected), atol=1e-4, rtol=0)
    assert lacks is None and trace.cross is None
    labels = [
        label.get_text() for label in figures.attention_figure(trace).axes[0].get_yticklabels()
    ]
    assert labels == ["I", "(space)", "a", "·m", "(space)", "é 1/2", "·é 2/2", "\\n"]


@pytest.mark.parametrize("kind, attention", [("gpt2", "decoder"), ("bert", "encoder")])
def test_attend_draws_a_model_of_one_text(checkpoint, command, tmp_path, kind, attention):
    call = "attend", "a <b> c학생", "--model", checkpoint(kind)[1], "--words", "--head", 3, "--out"
    for name in ("a.png", "a.svg", "a.html"):
        assert command(*call, tmp_path / name) == (0, "", f"Wrote {tmp_path / name}\n")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert "Self-attention: layer 1, head 3" in (tmp_path / "a.svg").read_text(encoding="utf-8")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    data = json.loads(html.unescape(re.search('data-json="([^"]*)"', page)[1]))
    assert data["view"] == {"kind": attention, "layer": 1, "head": 3}
    assert [word for word in data["tokens"] if word != "(space)"] == ["a", "<b>", "c학생"]


@pytest.mark.parametrize(
    "arguments, words",
    [
        ([""], "0 tokens"),
        (["a" * 65], "65 tokens: give one of 1 to 64"),
        (["Hi", "--kind", "cross"], "of the kind 'cross': use decoder"),
        (["Hi", "--layer", 2], "no layer 2"),
    ],
)
def test_attend_refuses_what_a_language_model_lacks(
    checkpoint, refusal, tmp_path, arguments, words
):
    call = "attend", *arguments, "--model", checkpoint("gpt2")[1], "--out", tmp_path / "a.png"
    assert words in refusal(*call) and not (tmp_path / "a.png").exists()
