"""Choose the device on which networks run, and their floating-point precision."""

import torch


def choose_device() -> torch.device:
    """Return a CUDA or Apple GPU when there is one, else the CPU."""
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def has_fast_bfloat16(device: torch.device) -> bool:
    """Return whether the device has hardware for bfloat16. Emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def mixed_precision(device: torch.device, wanted: bool = True) -> torch.autocast:
    """Return a context that computes in bfloat16 if that is `wanted` and the hardware makes it faster."""
    enabled = wanted and has_fast_bfloat16(device)
    return torch.autocast(device.type if enabled else "cpu", torch.bfloat16, enabled=enabled)
