"""`cargo xtask test-python` runs these on the installed wheel, and the files of `tiny_model`."""

import os

import pytest
from mock_hub import MockHub
from support import MODELS

import siskin


@pytest.fixture(autouse=True)
def own_caches(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("HF_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("SISKIN_DEVICE_CACHE", str(tmp_path / "gpu"))


@pytest.fixture
def model():
    with siskin.Model(MODELS / "tiny.gguf", threads=2) as model:
        yield model


@pytest.fixture
def hub(own_caches, monkeypatch):
    with MockHub((MODELS / "tiny.gguf").read_bytes()) as hub:
        monkeypatch.delenv("HF_HUB_OFFLINE")
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield hub
