import base64

import numpy
import pytest
from support import MODELS, recorded, user

import siskin

FILE = MODELS / "picture.png"
PIXELS = numpy.fromfile(MODELS / "picture.rgb", numpy.uint8).reshape(45, 70, 3)
TEXT = {"type": "text", "text": "ab"}


@pytest.fixture
def seeing():
    return siskin.Model(MODELS / "vision.gguf", projector=MODELS / "mmproj.gguf")


def image(source):
    return {"type": "image", "image": source}


def highest(model, *parts):
    [first] = model.generate([user(parts)], max_tokens=1, logprobs=8, ignore_eos=True).logprobs
    return [alternative.value for alternative in first.alternatives]


def test_a_picture_in_any_form_gives_the_logprobs_of_transformers(seeing):
    opaque = numpy.dstack([PIXELS, numpy.full((45, 70), 255, numpy.uint8)])
    arrays = [PIXELS, numpy.asfortranarray(PIXELS), opaque]
    sources = [FILE, FILE.read_bytes(), siskin.Picture(str(FILE)), *arrays]
    url = "data:image/png;base64," + base64.b64encode(FILE.read_bytes()).decode()
    for part in [*map(image, sources), {"type": "image_url", "image_url": {"url": url}}]:
        assert highest(seeing, part, TEXT) == pytest.approx(recorded("vision"), abs=0.02)


def test_a_picture_keeps_its_place_and_may_be_grey(seeing):
    assert highest(seeing, TEXT, image(PIXELS)) != pytest.approx(recorded("vision"), abs=0.02)
    grey = PIXELS[:, :, 0]
    assert highest(seeing, image(grey)) == highest(seeing, image(numpy.dstack([grey] * 3)))
    assert repr(siskin.Picture(grey)) == "<siskin.Picture 70x45>"


def test_what_is_no_picture_is_refused(model):
    for source, error in [
        (PIXELS / 255, siskin.InvalidInputError),
        (PIXELS.transpose(2, 0, 1), siskin.InvalidInputError),
        (PIXELS[:0], siskin.InvalidInputError),
        (b"no picture", siskin.Error),
        (MODELS / "missing.png", siskin.IoError),
        (None, TypeError),
    ]:
        with pytest.raises(error):
            siskin.Picture(source)
    with pytest.raises(TypeError, match="no str"):
        model.generate([user([image(str(FILE))])])
    with pytest.raises(siskin.Error, match="projector|only text"):
        model.generate([user([image(FILE)])])
