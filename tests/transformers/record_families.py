"""Writes families.json: a tiny folder of each family, and the logits that transformers gives for it."""

import json
import tempfile
from pathlib import Path

import torch
from recording import Config, fill, rounded, write
from transformers import AutoConfig, AutoModelForCausalLM

TOKENS = [3, 1, 4, 1, 5, 0, 2, 6, 5, 3, 5, 7]
SLIDING, FULL = "sliding_attention", "full_attention"

COMMON: Config = {
    "vocab_size": 8,
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 64,
    "rms_norm_eps": 1e-6,
    "rope_theta": 20.0,
    "tie_word_embeddings": False,
    "pad_token_id": 5,
    "bos_token_id": 5,
    "eos_token_id": 5,
}
WINDOW: Config = {"sliding_window": 4, "layer_types": [SLIDING, FULL], "head_dim": 8}
EXPERTS: Config = {"num_experts_per_tok": 2, "moe_intermediate_size": 16}
MAMBA: Config = {
    "mamba_n_heads": 4,
    "mamba_d_head": 16,
    "mamba_n_groups": 1,
    "mamba_d_state": 4,
    "mamba_d_conv": 4,
}
GRANITE: Config = {
    "embedding_multiplier": 2,
    "residual_multiplier": 0.5,
    "attention_multiplier": 0.6,
    "logits_scaling": 2,
}
YARN: Config = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 16}
FAMILIES: dict[str, Config] = {
    "cohere2": WINDOW | {"rms_norm_eps": None, "layer_norm_eps": 1e-5, "logit_scale": 0.5},
    "deepseek_v3": EXPERTS
    | {
        "num_key_value_heads": 4,
        "q_lora_rank": 8,
        "kv_lora_rank": 16,
        "qk_nope_head_dim": 6,
        "qk_rope_head_dim": 4,
        "v_head_dim": 8,
        "first_k_dense_replace": 1,
        "n_routed_experts": 4,
        "n_shared_experts": 1,
        "n_group": 2,
        "topk_group": 1,
        "routed_scaling_factor": 2.0,
        "rope_scaling": YARN | {"mscale": 1.0, "mscale_all_dim": 1.0},
    },
    "ernie4_5": {"head_dim": 8},
    "exaone4": WINDOW,
    "falcon_h1": MAMBA
    | {
        "mamba_d_ssm": 64,
        "mamba_n_groups": 2,
        "mamba_rms_norm": True,
        "mamba_norm_before_gate": False,
        "key_multiplier": 2.0,
        "embedding_multiplier": 2.0,
        "lm_head_multiplier": 0.5,
        "ssm_in_multiplier": 1.5,
        "attention_in_multiplier": 0.8,
        "mlp_multipliers": [1.5, 0.5],
        "ssm_multipliers": [0.5, 2.0, 1.5, 0.7, 1.2],
    },
    "gemma2": WINDOW
    | {"query_pre_attn_scalar": 2, "attn_logit_softcapping": 1.0, "final_logit_softcapping": 5.0},
    "gemma4_text": WINDOW
    | {
        "rope_theta": None,
        "global_head_dim": 16,
        "hidden_size_per_layer_input": 4,
        "vocab_size_per_layer_input": 8,
        "enable_moe_block": True,
        "num_experts": 3,
        "top_k_experts": 2,
        "moe_intermediate_size": 16,
        "rope_parameters": {
            FULL: {"rope_type": "proportional", "partial_rotary_factor": 0.25, "rope_theta": 30.0},
            SLIDING: {"rope_type": "default", "rope_theta": 20.0},
        },
    },
    "glm4": {"head_dim": 8},
    "gpt_oss": WINDOW
    | {
        "num_local_experts": 3,
        "num_experts_per_tok": 2,
        "rope_scaling": YARN | {"truncate": False},
    },
    "granite": GRANITE,
    "granitemoehybrid": GRANITE
    | MAMBA
    | {
        "layer_types": ["mamba", "attention"],
        "position_embedding_type": "nope",
        "num_local_experts": 3,
        "num_experts_per_tok": 2,
        "shared_intermediate_size": 16,
    },
    "hunyuan_v1_dense": {
        "head_dim": 8,
        "rope_scaling": {"rope_type": "dynamic", "alpha": 10.0, "factor": 1.0},
    },
    "lfm2_moe": EXPERTS
    | {
        "rms_norm_eps": None,
        "norm_eps": 1e-5,
        "layer_types": ["conv", FULL],
        "conv_L_cache": 3,
        "num_experts": 3,
        "num_dense_layers": 1,
    },
    "ministral3": {
        "head_dim": 8,
        "rope_theta": None,
        "rope_parameters": YARN
        | {
            "rope_theta": 20.0,
            "original_max_position_embeddings": 4,
            "factor": 16.0,
            "mscale": 1.0,
            "mscale_all_dim": 1.0,
            "llama_4_scaling_beta": 0.5,
        },
    },
    "mixtral": {"num_local_experts": 3, "num_experts_per_tok": 2},
    "nemotron_h": EXPERTS
    | {
        "num_hidden_layers": 3,
        "hybrid_override_pattern": "M*E",
        "head_dim": 8,
        "layer_norm_epsilon": 1e-5,
        "mamba_num_heads": 4,
        "mamba_head_dim": 16,
        "n_groups": 2,
        "ssm_state_size": 4,
        "conv_kernel": 4,
        "n_routed_experts": 3,
        "n_shared_experts": 1,
        "moe_shared_expert_intermediate_size": 16,
    },
    "olmo3": WINDOW | {"rope_theta": 500000.0},
    "phi3": {
        "original_max_position_embeddings": 8,
        "rope_scaling": {
            "type": "longrope",
            "short_factor": [1.0] * 4,
            "long_factor": [1.0, 2.0, 3.0, 4.0],
        },
    },
    "qwen3_5_moe_text": EXPERTS
    | {
        "head_dim": 16,
        "num_experts": 3,
        "shared_expert_intermediate_size": 16,
        "layer_types": ["linear_attention", FULL],
        "linear_num_key_heads": 2,
        "linear_num_value_heads": 4,
        "linear_key_head_dim": 8,
        "linear_value_head_dim": 8,
        "linear_conv_kernel_dim": 4,
    },
    "qwen3_moe": EXPERTS | {"head_dim": 8, "num_experts": 3, "norm_topk_prob": True},
    "smollm3": {"num_hidden_layers": 4},
}


def record(model_type: str, own: Config) -> Config:
    config = {key: value for key, value in (COMMON | own).items() if value is not None}
    text = json.dumps(config | {"model_type": model_type})
    with tempfile.TemporaryDirectory() as folder:
        settings, weights = Path(folder, "config.json"), Path(folder, "model.safetensors")
        settings.write_text(text)
        AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(folder)).save_pretrained(folder)
        settings.write_text(text)
        shapes = fill(weights)
        model = AutoModelForCausalLM.from_pretrained(folder, attn_implementation="eager")
        logits = model(torch.tensor([TOKENS]), use_cache=False).logits[0, -3:]
    return {"config": json.loads(text), "shapes": shapes, "logits": rounded(logits)}


write("families.json", [record(*family) for family in FAMILIES.items()])
