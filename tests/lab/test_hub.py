"""Downloads, and life without a network, against a Hub of our own on loopback."""

import hashlib
import logging
import shutil
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
import torch
from huggingface_hub import constants
from transformers import SiglipConfig, SiglipModel

import geodit
import miniature
from geodit.models.hub import Source
from geodit.models.llada import INDEX
from geodit.predict.tower import weigh_labels

WEIGHTS = bytes(range(256)) * 400


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub = self.server
        revision, _, name = self.path.partition("/resolve/")[2].partition("/")
        commit = str(hub.main) if revision == "main" else revision
        content = hub.commits.get(commit, {}).get(name)
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        hub.requests.append((self.command, name, start))
        self.send_response(404 if content is None else 206 if start else 200)
        self.send_header("X-Repo-Commit", commit)
        if content is None:
            self.send_header("X-Error-Code", "EntryNotFound" if hub.commits else "RepoNotFound")
        else:
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        self.send_header("Content-Length", str(len(content or b"") - start))
        self.end_headers()
        if content and self.command == "GET":
            self.wfile.write(content[start : hub.cuts.pop() if hub.cuts else None])

    do_GET = do_HEAD

    def log_message(self, *_):
        pass


class Hub(ThreadingHTTPServer):
    """One repository under any name. Each of ``cuts`` ends one download at that byte."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.commits, self.main, self.requests, self.cuts = {}, None, [], []
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def publish(self, files):
        self.main = f"{len(self.commits):040}"
        self.commits[self.main] = files

    def publish_folder(self, folder):
        self.publish({path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()})

    def vanish(self):
        self.shutdown()
        self.server_close()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = Hub()
    url = f"http://127.0.0.1:{server.server_port}"
    settings = {
        "ENDPOINT": url,
        "HUGGINGFACE_CO_URL_TEMPLATE": url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        "HF_HUB_DISABLE_TELEMETRY": True,
        "DOWNLOAD_CHUNK_SIZE": 1024,
    }
    for name, value in settings.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setattr("time.sleep", lambda _: None)  # the client's pauses between tries
    monkeypatch.setattr(logging.getLogger("huggingface_hub"), "propagate", True)
    yield server
    server.vanish()


def test_a_model_by_its_hub_id_needs_the_network_only_once(hub, captioner):
    hub.publish_folder(captioner)
    image = miniature.scene("sea", 0)
    online = geodit.load("someone/captioner").caption(image)
    hub.requests.clear()
    assert geodit.load("someone/captioner").caption(image) == online
    assert hub.requests == []


def test_the_text_tower_works_offline_once_the_encoder_is_there(hub, workshop, tmp_path):
    shape = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    text = shape | {"vocab_size": 16, "bos_token_id": 1, "eos_token_id": 2}
    both = SiglipModel(SiglipConfig(text_config=text, vision_config=shape | {"image_size": 16}))
    both.save_pretrained(tmp_path / "both")
    shutil.copy(workshop / "bert" / "tokenizer.json", tmp_path / "both")
    hub.publish_folder(tmp_path / "both")
    encoder, pooled, labels = Source(source="someone/both"), torch.ones(1, 8), ["ship", "airplane"]
    encoder.file("config.json"), encoder.file("model.safetensors")
    hub.vanish()
    with torch.inference_mode():
        local = weigh_labels(Source(source=str(tmp_path / "both")), pooled, labels)
        assert torch.equal(weigh_labels(encoder, pooled, labels), local)


def test_no_network_and_no_cache_is_one_line_without_retries(hub, caplog):
    hub.vanish()
    with pytest.raises(geodit.CheckpointError, match=r"^someone/model: .* can't be downloaded .*refused$"):
        geodit.load("someone/model")
    assert caplog.messages == []


def test_a_name_that_the_hub_does_not_know_is_said_to_be_so(hub):
    with pytest.raises(geodit.CheckpointError, match="neither a folder nor a public model"):
        geodit.load("someone/typo")


def test_a_cut_download_resumes_and_a_failed_one_leaves_nothing_that_is_taken_for_whole(hub):
    hub.publish({"model.safetensors": WEIGHTS})
    hub.cuts = [51_200] * 100
    with pytest.raises(geodit.CheckpointError, match=r"model\.safetensors can't be downloaded"):
        Source(source="someone/model").file("model.safetensors")
    hub.cuts = [76_800]
    with suppress(
        geodit.CheckpointError
    ):  # the client resumes at once, or in older versions on the next call
        Source(source="someone/model").file("model.safetensors")
    assert Source(source="someone/model").file("model.safetensors").read_bytes() == WEIGHTS
    assert hub.requests[-1] == ("GET", "model.safetensors", 76_800)


def test_all_files_come_from_one_commit_and_an_absent_one_is_not_sought_again(hub):
    source = Source(source="someone/model")
    hub.publish({"config.json": b"old", "model.safetensors": b"old weights"})
    source.file("config.json")
    hub.publish({"config.json": b"new", "model.safetensors": b"new weights", INDEX: b"{}"})
    assert (source.optional(INDEX), source.file("model.safetensors").read_bytes()) == (None, b"old weights")
    hub.vanish()
    assert (source.optional(INDEX), source.file("config.json").read_bytes()) == (None, b"old")
    with pytest.raises(geodit.CheckpointError, match=r"has no tokenizer\.json"):
        source.file("tokenizer.json")
