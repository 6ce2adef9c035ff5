"""Prints interpolations.txt: a kind, the old length, and what PyTorch makes of the values cos(i²)."""

import torch

KINDS = {"": (False, False), "Aligned": (True, False), "Antialiased": (False, True)}

for name, mode in (("Linear", "bilinear"), ("Cubic", "bicubic")):
    for kind, (is_aligned, is_antialiased) in KINDS.items():
        for old, new in ((5, 12), (13, 4), (4, 4), (1, 3), (6, 1)):
            values = torch.arange(old, dtype=torch.float64).square().cos().view(1, 1, 1, old)
            resized = torch.nn.functional.interpolate(
                values, (1, new), mode=mode, align_corners=is_aligned, antialias=is_antialiased
            )
            print(name + kind, old, *(f"{value:.8f}" for value in resized.flatten().tolist()))
