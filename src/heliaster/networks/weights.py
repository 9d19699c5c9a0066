"""A network's weights as safetensors bytes, for the model file."""

import safetensors.torch
import torch


def dump_weights(network: torch.nn.Module) -> bytes:
    """Return the network's parameters and buffers."""
    state = network.state_dict()
    return safetensors.torch.save({name: value.cpu().contiguous().clone() for name, value in state.items()})


def load_weights(network: torch.nn.Module, content: bytes) -> None:
    """Fill a network of the same shape from `dump_weights`. It may be an empty one, on the meta device."""
    try:
        state = safetensors.torch.load(content)
    except safetensors.SafetensorError as error:
        raise ValueError("the weights are damaged") from error
    if not all(tensor.isfinite().all() for tensor in state.values()):
        raise ValueError("the weights hold NaN or infinity")
    network.load_state_dict(state, assign=next(network.parameters()).is_meta)
