"""Many small, independent LSTMs as one module, so that each array operation serves all of them."""

from typing import Any

import torch

UNITS = 50


def _weights(count: int, inputs: int, outputs: int) -> torch.nn.Parameter:
    """Start as PyTorch's own LSTM and linear layers do."""
    return torch.nn.Parameter(torch.empty(count, inputs, outputs).uniform_(-(UNITS**-0.5), UNITS**-0.5))


def _linear(inputs: torch.Tensor, weights: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    return torch.baddbmm(bias, inputs.flatten(1, 2), weights).unflatten(1, inputs.shape[1:3])


class _Recurrence(torch.autograd.Function):
    """Turn the inputs' share of the gates, (steps, count, batch, 4 UNITS), into the hidden states.

    The gradient is written out because autograd would form the weights' gradient anew at every step.
    Each tanh(x) is computed as 2 sigmoid(2x) - 1, which is several times faster on a CPU.
    """

    @staticmethod
    def forward(context: Any, from_inputs: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        gates = from_inputs.clone(memory_format=torch.contiguous_format)
        state = cell = torch.zeros_like(gates[0, ..., :UNITS])
        history = []
        for step, (now, admit, keep, candidate, emit) in enumerate(
            zip(gates, *gates.chunk(4, -1), strict=True)
        ):
            if step:
                now.baddbmm_(state, weights)
            candidate.add_(candidate)
            now.sigmoid_()
            earlier, news = cell, (2 * candidate).sub_(1)
            cell = (keep * earlier).addcmul_(admit, news)
            squashed = (2 * cell).sigmoid_().mul_(2).sub_(1)
            state = emit * squashed
            history.append((state, earlier, news, squashed))
        states, *others = map(torch.stack, zip(*history, strict=True))
        context.save_for_backward(gates, weights, states, *others)
        return states

    @staticmethod
    def backward(context: Any, by_states: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        gates, weights, states, earlier_cells, news, squashed = context.saved_tensors
        admit, keep, _, emit = gates.chunk(4, -1)
        state_by_cell = (1 - squashed**2).mul_(emit)
        # How each gate's input moves the cell, or for the last gate the state. The loop chains these.
        by_gates = torch.cat([news, earlier_cells, 4 * admit, squashed], -1)
        by_gates.mul_(gates).addcmul_(by_gates, gates, value=-1)
        transposed, by_cell, later = weights.mT, torch.zeros_like(states[0]), None
        for by_state, now, slope, kept in reversed(
            list(zip(by_states, by_gates, state_by_cell, keep, strict=True))
        ):
            if later is not None:
                by_state = torch.baddbmm(by_state, later, transposed)
            by_cell.addcmul_(by_state, slope)
            later = now.mul_(torch.cat([by_cell, by_cell, by_cell, by_state], -1))
            by_cell.mul_(kept)
        return by_gates, torch.einsum("snbh,snbg->nhg", states[:-1], by_gates[1:])


class _Layer(torch.nn.Module):
    def __init__(self, count: int, inputs: int) -> None:
        super().__init__()
        self.input = _weights(count, inputs, 4 * UNITS)
        self.recurrent = _weights(count, UNITS, 4 * UNITS)
        self.bias = _weights(count, 1, 4 * UNITS)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        gates = _linear(inputs, self.input, self.bias)
        return _Recurrence.apply(gates.transpose(0, 1), self.recurrent.to(gates.dtype)).transpose(0, 1)


class LSTMStack(torch.nn.Module):
    """`count` two-layer networks: (count, steps, batch, inputs) gives (count, steps, batch)."""

    def __init__(self, count: int, inputs: int) -> None:
        super().__init__()
        self.layers = torch.nn.Sequential(_Layer(count, inputs), _Layer(count, UNITS))
        self.head, self.offset = _weights(count, UNITS, 1), _weights(count, 1, 1)

    def forward(self, sequences: torch.Tensor) -> torch.Tensor:
        return _linear(self.layers(sequences), self.head, self.offset)[..., 0]
