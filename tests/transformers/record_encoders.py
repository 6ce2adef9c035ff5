"""Writes encoders.json: a tiny folder of each encoder, and what transformers makes of some texts."""

import json
import tempfile
from pathlib import Path

import torch
import transformers
from recording import Config, describe, rounded, write
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

# The reranker's query is the first. The accent in the last is a character of its own.
TEXTS = ["a bad cab", "Dab a cab, cab a dab, a bad dab", "cabe\u0301"]
SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]
COMMON: Config = {
    "vocab_size": 24,
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "max_position_embeddings": 64,
    "bos_token_id": 0,
    "pad_token_id": 1,
    "eos_token_id": 2,
}
DECODER: Config = {"num_key_value_heads": 1, "head_dim": 16}


def numbered(pieces: list[str]) -> dict[str, int]:
    return {piece: number for number, piece in enumerate(SPECIAL + pieces)}


def word_piece() -> Tokenizer:
    vocabulary = numbered([*"abcd,", "##a", "##b", "##d", "##e", "cab"])
    words = Tokenizer(models.WordPiece(vocabulary, unk_token="<unk>"))
    words.normalizer = normalizers.BertNormalizer()
    words.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return words


def unigram() -> Tokenizer:
    pieces = numbered([*"▁abcdé,", "▁a", "ab", "▁c", "▁ca"])
    words = Tokenizer(models.Unigram([(it, -1 - at / 9) for it, at in pieces.items()], 3, False))
    words.normalizer, words.pre_tokenizer = normalizers.NFKC(), pre_tokenizers.Metaspace()
    return words


def byte_pairs() -> Tokenizer:
    words = Tokenizer(models.BPE(numbered([*"ĠabcdDÃ©,", "ab"]), [("a", "b")]))
    words.normalizer = normalizers.NFC()
    words.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    return words


def lowercased_pairs() -> Tokenizer:
    """One that GGUF's own keys cannot describe."""
    words = byte_pairs()
    words.normalizer = normalizers.Sequence([normalizers.NFC(), normalizers.Lowercase()])
    return words


def save_tokenizer(words: Tokenizer, pair: str, folder: Path) -> None:
    words.add_special_tokens(SPECIAL)
    words.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", pair=pair, special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    words.save(str(folder / "tokenizer.json"))


def save_modules(pooling: str, is_dense: bool, folder: Path) -> None:
    paths = ["", "1_Pooling"] + ["2_Dense"] * is_dense
    modules = [{"path": path, "type": f"models.{path[2:] or 'Transformer'}"} for path in paths]
    files = {
        "modules.json": modules,
        "1_Pooling/config.json": {f"pooling_mode_{pooling}": True},
        "config_sentence_transformers.json": {"prompts": {"query": "a "}},
    }
    if is_dense:
        files["2_Dense/config.json"] = {"activation_function": "torch.nn.modules.activation.Tanh"}
    for name, value in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(value))
    if is_dense:
        head = {"linear.weight": torch.zeros(16, 32), "linear.bias": torch.zeros(16)}
        save_file(head, folder / "2_Dense/model.safetensors")


def embedder(model_type: str, words: Tokenizer, pooling: str, **own: object) -> Config:
    with tempfile.TemporaryDirectory() as name:
        folder, is_dense = Path(name), model_type == "gemma3_text"
        config = transformers.AutoConfig.for_model(model_type, **COMMON | own)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        save_tokenizer(words, "$A $B", folder)
        save_modules(pooling, is_dense, folder)
        record, answers = describe(folder), []
        model = transformers.AutoModel.from_pretrained(folder, attn_implementation="eager")
        for text in TEXTS:
            rows = model(torch.tensor([words.encode(text).ids])).last_hidden_state[0]
            row = {"mean_tokens": rows.mean(0), "cls_token": rows[0], "lasttoken": rows[-1]}[pooling]
            if is_dense:
                head = load_file(folder / "2_Dense/model.safetensors")
                row = (head["linear.weight"] @ row + head["linear.bias"]).tanh()
            answers += rounded(row / row.norm())
    return {"name": model_type, **record, "answers": answers}


def reranker(model_type: str, words: Tokenizer, pair: str) -> Config:
    classes = transformers.AutoModelForSequenceClassification
    with tempfile.TemporaryDirectory() as name:
        config = transformers.AutoConfig.for_model(model_type, **COMMON, num_labels=1)
        classes.from_config(config).save_pretrained(name)
        save_tokenizer(words, pair, Path(name))
        record, model, answers = describe(Path(name)), classes.from_pretrained(name), []
        for text in TEXTS:
            tokens = words.encode(TEXTS[0], text)
            kinds = torch.tensor([tokens.type_ids])
            answers += rounded(model(torch.tensor([tokens.ids]), token_type_ids=kinds).logits)
    return {"name": f"{model_type} reranker", **record, "answers": answers}


write(
    "encoders.json",
    [
        embedder("bert", word_piece(), "mean_tokens"),
        embedder("xlm-roberta", unigram(), "cls_token"),
        embedder("nomic_bert", word_piece(), "mean_tokens"),
        embedder(
            "modernbert", byte_pairs(), "cls_token", local_attention=4, cls_token_id=0, sep_token_id=2
        ),
        embedder("qwen3", byte_pairs(), "lasttoken", **DECODER),
        embedder(
            "gemma3_text",
            lowercased_pairs(),
            "mean_tokens",
            **DECODER,
            num_hidden_layers=6,
            sliding_window=8,
            use_bidirectional_attention=True,
        ),
        reranker("bert", word_piece(), "<s> $A </s> $B:1 </s>:1"),
        reranker("xlm-roberta", unigram(), "<s> $A </s> </s> $B </s>"),
    ],
)
