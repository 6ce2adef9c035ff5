"""Records `blocks.bin`: for each type, its id, a random block, and the `gguf` package's reading.

Needs `pip install gguf==0.19.0`.
"""

from pathlib import Path

import numpy as np
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType, quants

NAMES = """F16 BF16 Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2_K Q3_K Q4_K Q5_K Q6_K IQ1_S IQ1_M IQ2_XXS IQ2_XS IQ2_S
IQ3_XXS IQ3_S IQ4_NL IQ4_XS TQ1_0 TQ2_0 MXFP4"""

random = np.random.default_rng(1)
with Path(__file__).with_name("blocks.bin").open("wb") as out:
    for name in NAMES.split():
        kind = GGMLQuantizationType[name]
        while True:
            block = random.integers(256, size=GGML_QUANT_SIZES[kind][1], dtype=np.uint8)
            values = quants.dequantize(block, kind)
            if np.isfinite(values).all():
                break
        out.write(bytes([kind]) + block.tobytes() + values.astype("<f4").tobytes())
