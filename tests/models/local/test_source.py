"""Finding a model, naming its version, and saying what is wrong when that fails."""

import json
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from fake_hub import serving_as_hub
from local_support import Memory, ask, backend_for, request, save_random_model

from factor.errors import FactorError

pytestmark = pytest.mark.slow

pytest.importorskip("transformers")

SHARD = "model.safetensors-00001-of-00001.safetensors"


def in_new_process(code, *arguments, **environment):
    import os

    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)],
        cwd=Path(__file__).parent,
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        check=True,
    )
    return done.stdout


def test_the_identity_needs_no_heavy_library_and_survives_the_download(tmp_path):
    code = """
        import json, sys
        from local_support import backend_for
        print(json.dumps(backend_for(sys.argv[1]).identity()))
        assert not {"torch", "transformers"} & set(sys.modules)
    """
    name = "distilbert/distilgpt2"
    before = json.loads(in_new_process(code, name, HF_HUB_CACHE=str(tmp_path)))
    assert not list(tmp_path.rglob("*.safetensors"))
    offline = in_new_process(code, name, HF_HUB_CACHE=str(tmp_path), HF_HUB_OFFLINE="1")
    backend = backend_for(name)
    ask(backend, [request("~1", max_tokens=1)])
    assert before == json.loads(offline) == backend.identity()


def test_other_weights_in_the_same_folder_are_another_model(tmp_path):
    memory = Memory()
    save_random_model(tmp_path, seed=0)
    first = backend_for(tmp_path, memory).identity()
    (tmp_path / "notes.txt").write_text("This changes no reply.")
    save_random_model(tmp_path, seed=0)
    assert backend_for(tmp_path, memory).identity() == first
    save_random_model(tmp_path, seed=1)
    assert backend_for(tmp_path, memory).identity() != first


def save_in_shards(folder, seed):
    """Named as Qwen3.5's are, and not as `save_pretrained` names them."""
    from safetensors import safe_open

    save_random_model(folder, seed=seed)
    shard = (folder / "model.safetensors").replace(folder / SHARD)
    with safe_open(shard, "pt") as weights:
        index = {"metadata": {}, "weight_map": dict.fromkeys(weights.keys(), SHARD)}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))


def test_shards_of_any_name_are_part_of_a_folders_identity(tmp_path):
    save_in_shards(tmp_path, seed=0)
    first = backend_for(tmp_path).identity()
    save_in_shards(tmp_path, seed=1)
    assert backend_for(tmp_path).identity() != first
    (tmp_path / SHARD).unlink()
    with pytest.raises(FactorError, match=SHARD):
        backend_for(tmp_path)


def test_shards_of_any_name_are_downloaded_once(tmp_path, tiny):
    save_in_shards(tmp_path / "served", seed=0)
    code = """
        from local_support import ask, backend_for, request
        print(ask(backend_for("owner/sharded"), [request("~1", max_tokens=8)])[1])
    """
    expected = f"{ask(backend_for(tiny), [request('~1', max_tokens=8)])[1]}\n"
    cache = {"HF_HUB_CACHE": str(tmp_path / "cache"), "HF_HUB_OFFLINE": "0"}
    with serving_as_hub(tmp_path / "served") as url:
        assert in_new_process(code, HF_ENDPOINT=url, **cache) == expected
    assert in_new_process(code, HF_ENDPOINT=url, **cache) == expected  # with the server gone


def test_without_the_local_extra_the_error_says_how_to_get_a_model(tiny, monkeypatch):
    monkeypatch.setattr("factor.models.local.libraries.find_spec", lambda name: None)
    with pytest.raises(FactorError, match=r'pip install "\.\[local\]".*sim/oracle'):
        ask(backend_for(tiny), [request("~1")])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dtype": "fp8"}, "Unknown precision"),
        ({"device": "abacus"}, "Cannot use the device"),
        ({"format": "chat"}, "no chat template"),
        ({"revision": "v2"}, "no revisions"),
        ({"base_urls": ("http://localhost:8000/v1",)}, "takes no URL"),
    ],
)
def test_a_bad_option_is_named(tiny, options, message):
    with pytest.raises(FactorError, match=message):
        ask(backend_for(tiny, **options), [request("~1")])


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", None, "not a model's folder"),
        ("config.json", "{", "Cannot load the settings"),
        ("model.safetensors", "half a file", "Cannot load the weights"),
        ("tokenizer.json", None, "tokenizer"),
        ("factor.json", "[]", "is damaged"),
        ("factor.json", '{"version": 3}', "newer factor"),
    ],
)
def test_a_damaged_folder_is_named(tiny, tmp_path, file, content, message):
    folder = shutil.copytree(tiny, tmp_path / "copy")
    (folder / file).unlink(missing_ok=True)
    if content:
        (folder / file).write_text(content)
    with pytest.raises(FactorError, match=message):
        ask(backend_for(folder), [request("~1")])


def test_a_path_that_does_not_exist_is_not_sought_on_the_hub(tmp_path):
    with pytest.raises(FactorError, match="There is no folder"):
        backend_for(tmp_path / "missing")


def test_the_chat_format_continues_the_prefill_in_the_models_template(tmp_path):
    from local_support import generated

    from factor.records import Preamble

    template = (
        "{% for m in messages %}<{{ m.role }}>{{ m.content }}</>{% endfor %}"
        "{% if add_generation_prompt %}<assistant>{% endif %}"
    )
    model, tokenizer = save_random_model(tmp_path, chat_template=template)
    asked = [request("~1", Preamble("Solve."), prefill, max_tokens=8) for prefill in ("", " =")]
    _, replies = ask(backend_for(tmp_path, format="chat"), asked)
    opening = "<system>Solve.</><user>~1</><assistant>"
    expected = [generated(model, tokenizer, opening + prefill, 8)[0] for prefill in ("", "=")]
    assert [reply.text for reply in replies] == expected


def test_a_download_reports_each_tenth(capsys):
    from factor.models.local.progress import download_bar

    with download_bar(shown=True)(total=20_000_000, mininterval=0, miniters=1) as bar:
        for _ in range(40):
            bar.update(500_000)
    lines = capsys.readouterr().err.splitlines()
    assert lines == [f"  downloaded {done} of 20 MB" for done in range(2, 21, 2)]
