"""Writes towers.json: a tiny folder of each vision family, and what transformers sees in a picture."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import transformers as tf
from PIL import Image
from recording import Config, describe, rounded, write
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

Family = tuple[tf.ProcessorMixin, tf.PreTrainedConfig]

WIDTH, HEIGHT = 70, 45
TEXT: Config = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "max_position_embeddings": 512,
    "vocab_size": 32,
    "bos_token_id": 5,
    "eos_token_id": 5,
    "pad_token_id": 5,
}
TOWER: Config = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "patch_size": 4,
}
HALF: Config = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}


def picture() -> Image.Image:
    """Ramps of colour, with no symmetry. The test draws the same."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    return Image.fromarray(np.stack([3 * x, 5 * y, x * y // 13], -1).astype(np.uint8))


def tokenizer(more: list[str], newline: str = "Ċ", **named: str) -> tf.PreTrainedTokenizerFast:
    vocabulary = {"a": 0, "b": 1, "ab": 2, newline: 3, newline * 2: 4}
    core = Tokenizer(models.BPE(vocabulary, [("a", "b"), (newline, newline)]))
    if newline == "Ċ":
        core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        core.decoder = decoders.ByteLevel()
    core.add_special_tokens(["<end>", *more, *named.values()])
    return tf.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<end>", pad_token="<end>", extra_special_tokens=named
    )


def template(mark: str) -> str:
    return (
        "{% for message in messages %}{% if message.content is string %}{{ message.content }}"
        "{% else %}{% for part in message.content %}{% if part.type == 'text' %}{{ part.text }}"
        "{% else %}" + mark + "{% endif %}{% endfor %}{% endif %}<end>{% endfor %}"
    )


def idefics3() -> Family:
    tiles = [f"<row_{row}_col_{column}>" for row in (1, 2) for column in (1, 2)]
    marks = ["<image>", "<fake_token_around_image>", "<global-img>", "<end_of_utterance>"]
    words = tokenizer(marks + tiles)
    pixels = tf.Idefics3ImageProcessor(
        size={"longest_edge": 32}, max_image_size={"longest_edge": 16}, **HALF
    )
    return tf.Idefics3Processor(pixels, words, 4, template("<image>")), tf.Idefics3Config(
        text_config=TEXT | {"model_type": "llama"},
        vision_config=TOWER | {"image_size": 16},
        image_token_id=6,
        pad_token_id=5,
    )


def gemma3() -> Family:
    words = tokenizer(
        [], boi_token="<start_of_image>", eoi_token="<end_of_image>", image_token="<soft>"
    )
    pixels = tf.Gemma3ImageProcessor(size={"height": 16, "width": 16}, **HALF)
    return tf.Gemma3Processor(pixels, words, template(words.boi_token), 4), tf.Gemma3Config(
        text_config=TEXT | {"head_dim": 16, "num_hidden_layers": 6, "sliding_window": 8},
        vision_config=TOWER | {"image_size": 16, "vision_use_head": False},
        mm_tokens_per_image=4,
        image_token_index=words.image_token_id,
    )


def gemma4() -> Family:
    marks = {"boi": "<|image>", "eoi": "<image|>", "image": "<|image|>"}
    marks |= {"boa": "<|audio>", "eoa": "<audio|>", "audio": "<|audio|>"}
    words = tokenizer(["<|video|>"], "\n", **{f"{it}_token": mark for it, mark in marks.items()})
    processor = tf.Gemma4Processor(
        tf.Gemma4AudioFeatureExtractor(),
        tf.Gemma4ImageProcessor(patch_size=4, max_soft_tokens=70),
        words,
        tf.Gemma4VideoProcessor(),
        "<end>" + template("<|image|>"),  # Gemma 4 always starts with BOS.
    )
    text = {
        "head_dim": 16,
        "global_head_dim": 32,
        "vocab_size_per_layer_input": 32,
        "hidden_size_per_layer_input": 4,
        "layer_types": ["sliding_attention", "full_attention"],
        "use_bidirectional_attention": "vision",
    }
    tower = {"num_key_value_heads": 2, "head_dim": 16, "position_embedding_size": 48}
    return processor, tf.Gemma4Config(
        text_config=TEXT | text, vision_config=TOWER | tower, image_token_id=words.image_token_id
    )


def qwen(kind: type, text: Config, **tower: object) -> Family:
    marks = ["<|vision_start|>", "<|image_pad|>", "<|vision_end|>", "<|video_pad|>"]
    size = {"shortest_edge": 64, "longest_edge": 1024}
    pixels = tf.Qwen2VLImageProcessor(size=size, patch_size=4, **HALF)
    chat = template("".join(marks[:3]))
    tower |= {"depth": 2, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2}
    tower |= {"patch_size": 4, "out_hidden_size": 32, "num_position_embeddings": 9}
    return tf.Qwen3VLProcessor(pixels, tokenizer(marks), tf.Qwen3VLVideoProcessor(), chat), kind(
        text_config=TEXT | text,
        vision_config=tower,
        vision_start_token_id=6,
        image_token_id=7,
        vision_end_token_id=8,
    )


ROPE: Config = {
    "rope_type": "default",
    "rope_theta": 20.0,
    "mrope_interleaved": True,
    "mrope_section": [4, 2, 2],
}


def qwen3_vl() -> Family:
    text = {"head_dim": 16, "rope_parameters": ROPE}
    return qwen(tf.Qwen3VLConfig, text, deepstack_visual_indexes=[0])


def qwen3_5() -> Family:
    text = {
        "head_dim": 32,
        "rope_parameters": ROPE | {"partial_rotary_factor": 0.5},
        "layer_types": ["linear_attention", "full_attention"],
    }
    text |= {f"linear_{it}_head_dim": 8 for it in ("key", "value")}
    return qwen(tf.Qwen3_5Config, text | {f"linear_num_{it}_heads": 2 for it in ("key", "value")})


def lfm2_vl() -> Family:
    tiles = [f"<|img_row_{row}_col_{column}|>" for row in (1, 2, 3) for column in (1, 2, 3)]
    words = tokenizer(["<image>", "<|image_start|>", "<|image_end|>", "<|img_thumbnail|>", *tiles])
    pixels = tf.Lfm2VlImageProcessor(
        encoder_patch_size=4, tile_size=16, max_tiles=6, min_image_tokens=2, max_image_tokens=8
    )
    text = {"model_type": "lfm2", "layer_types": ["conv", "full_attention"]}
    tower = {"model_type": "siglip2_vision_model", "vision_use_head": False, "num_patches": 9}
    return tf.Lfm2VlProcessor(pixels, words, template("<image>")), tf.Lfm2VlConfig(
        text_config=TEXT | text | {"block_auto_adjust_ff_dim": False},
        vision_config=TOWER | tower,
        image_token_id=6,
        projector_hidden_size=32,
    )


def record(family: Callable[[], Family]) -> Config:
    """The answers are the highest log-probabilities, after the picture and `ab`."""
    processor, config = family()
    with tempfile.TemporaryDirectory() as folder:
        tf.AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
        processor.save_pretrained(folder)
        described = describe(Path(folder))
        model = tf.AutoModelForImageTextToText.from_pretrained(folder, attn_implementation="eager")
        content = [{"type": "image"}, {"type": "text", "text": "ab"}]
        prompt = processor.apply_chat_template([{"role": "user", "content": content}])
        inputs = processor(text=[prompt], images=[[picture()]], return_tensors="pt")
        logits = model(**inputs, use_cache=False).logits[0, -1]
    answers = rounded(logits.log_softmax(0).topk(8).values)
    return {"name": family.__name__, **described, "answers": answers}


write("towers.json", [record(it) for it in (idefics3, gemma3, gemma4, qwen3_vl, qwen3_5, lfm2_vl)])
