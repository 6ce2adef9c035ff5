"""Writes the i-quants' codebooks beside this file. Needs `pip install gguf==0.19.0`.

The codebooks are part of the GGUF format, and come from the `gguf` package (MIT licence, copyright
the ggml authors). A file holds one byte for each value of each entry: the rank of that value among
the few that the codebook uses.
"""

from pathlib import Path

import numpy as np
from gguf import quants

for kind in (
    quants.IQ1_S,
    quants.IQ2_XXS,
    quants.IQ2_XS,
    quants.IQ2_S,
    quants.IQ3_XXS,
    quants.IQ3_S,
):
    kind.init_grid()
    assert kind.grid is not None
    ranks = np.searchsorted(kind.grid_map, kind.grid).astype(np.uint8)
    Path(__file__).with_name(f"{kind.__name__.lower()}.bin").write_bytes(ranks.tobytes())
