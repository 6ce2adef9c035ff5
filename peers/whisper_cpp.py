"""Writes a Whisper of transformers in whisper.cpp's format, so that both run the same weights."""

import struct
from pathlib import Path
from typing import Any

NAMES = {
    "model.": "",
    "layers": "blocks",
    "self_attn_layer_norm": "attn_ln",
    "encoder_attn_layer_norm": "cross_attn_ln",
    "final_layer_norm": "mlp_ln",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
    "encoder.layer_norm": "encoder.ln_post",
    "decoder.layer_norm": "decoder.ln",
    "embed_positions.weight": "positional_embedding",
    "embed_tokens": "token_embedding",
}


def integers(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}i", *values)


def write(model: Any, processor: Any, path: Path) -> None:
    config, filters = model.config, processor.feature_extractor.mel_filters.T
    half = [config.d_model, config.encoder_attention_heads, config.encoder_layers]
    sizes = [config.vocab_size, 1500, *half, 448, *half, config.num_mel_bins, 1]
    parts = [b"lmgg", integers(*sizes, *filters.shape), filters.astype("<f4").tobytes()]
    ordinary = range(processor.tokenizer.eos_token_id)
    texts = [processor.tokenizer.decode([token]).encode() for token in ordinary]
    parts += [integers(len(texts)), *(integers(len(text)) + text for text in texts)]
    for name, tensor in model.model.state_dict().items():
        for theirs, ours in NAMES.items():
            name = name.replace(theirs, ours)
        is_half = tensor.dim() > 1 and "positional" not in name
        shape = [*tensor.shape, 1] if "conv" in name and not is_half else tensor.shape
        parts += [integers(len(shape), len(name), is_half, *reversed(shape)), name.encode()]
        parts.append(tensor.numpy().astype("<f2" if is_half else "<f4").tobytes())
    path.write_bytes(b"".join(parts))
