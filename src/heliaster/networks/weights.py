"""Convert a network's weights to and from the safetensors format, in which model files store them."""

import safetensors.torch
import torch


def dump_weights(network: torch.nn.Module) -> bytes:
    """Return the network's parameters and buffers as the bytes of a safetensors file."""
    state = network.state_dict()
    return safetensors.torch.save({name: value.cpu().contiguous().clone() for name, value in state.items()})


def load_weights(network: torch.nn.Module, content: bytes) -> None:
    """Load the bytes from `dump_weights` into a network of the same shape, which may be on the meta device."""
    try:
        state = safetensors.torch.load(content)
    except safetensors.SafetensorError as error:
        raise ValueError("the weights are damaged") from error
    if not all(tensor.isfinite().all() for tensor in state.values()):
        raise ValueError("the weights hold NaN or infinity")
    network.load_state_dict(state, assign=next(network.parameters()).is_meta)
