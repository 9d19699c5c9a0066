"""Many small, independent LSTMs in one PyTorch module, so that batched matrix products train them all at once."""

from typing import Any

import torch

UNITS = 50


def _weights(count: int, inputs: int, outputs: int) -> torch.nn.Parameter:
    """Return weights, (count, inputs, outputs), initialised uniformly as in PyTorch's own LSTM and linear layers."""
    return torch.nn.Parameter(torch.empty(count, inputs, outputs).uniform_(-(UNITS**-0.5), UNITS**-0.5))


def _linear(inputs: torch.Tensor, weights: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    return torch.baddbmm(bias, inputs.flatten(1, 2), weights).unflatten(1, inputs.shape[1:3])


class _Recurrence(torch.autograd.Function):
    """The LSTM recurrence, with a hand-written gradient.

    It maps the inputs' contribution to the four gates, (steps, networks, batch, 4 UNITS), to the hidden states.
    The gradient is written out because autograd would recompute the weights' gradient at every step. Each tanh(x)
    is computed as 2 sigmoid(2x) - 1, which is several times faster on a CPU.
    """

    @staticmethod
    def forward(context: Any, from_inputs: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        gates = from_inputs.clone(memory_format=torch.contiguous_format)
        state = cell = torch.zeros_like(gates[0, ..., :UNITS])
        history = []
        for step, (step_gates, input_gate, forget_gate, candidate, output_gate) in enumerate(
            zip(gates, *gates.chunk(4, -1), strict=True)
        ):
            if step:
                step_gates.baddbmm_(state, weights)
            candidate.add_(candidate)
            step_gates.sigmoid_()
            previous_cell = cell
            candidate_tanh = (2 * candidate).sub_(1)
            cell = (forget_gate * previous_cell).addcmul_(input_gate, candidate_tanh)
            cell_tanh = (2 * cell).sigmoid_().mul_(2).sub_(1)
            state = output_gate * cell_tanh
            history.append((state, previous_cell, candidate_tanh, cell_tanh))
        states, *others = map(torch.stack, zip(*history, strict=True))
        context.save_for_backward(gates, weights, states, *others)
        return states

    @staticmethod
    def backward(context: Any, grad_states: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        gates, weights, states, previous_cells, candidate_tanh, cell_tanh = context.saved_tensors
        input_gate, forget_gate, _, output_gate = gates.chunk(4, -1)
        state_slopes = (1 - cell_tanh**2).mul_(output_gate)
        # The derivatives of the cell (for the output gate, of the hidden state) by each gate's pre-activation.
        # The loop multiplies them by the gradient that flows back through time.
        grad_gates = torch.cat([candidate_tanh, previous_cells, 4 * input_gate, cell_tanh], -1)
        grad_gates.mul_(gates).addcmul_(grad_gates, gates, value=-1)
        transposed = weights.mT
        grad_cell = torch.zeros_like(states[0])
        grad_next_gates = None
        for grad_state, step_gates, slope, step_forget_gate in reversed(
            list(zip(grad_states, grad_gates, state_slopes, forget_gate, strict=True))
        ):
            if grad_next_gates is not None:
                grad_state = torch.baddbmm(grad_state, grad_next_gates, transposed)
            grad_cell.addcmul_(grad_state, slope)
            grad_next_gates = step_gates.mul_(torch.cat([grad_cell, grad_cell, grad_cell, grad_state], -1))
            grad_cell.mul_(step_forget_gate)
        return grad_gates, torch.einsum("snbh,snbg->nhg", states[:-1], grad_gates[1:])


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
    """A stack of `count` independent two-layer LSTMs, each with a linear output.

    It maps inputs of shape (count, steps, batch, inputs) to outputs of shape (count, steps, batch).
    """

    def __init__(self, count: int, inputs: int) -> None:
        super().__init__()
        self.layers = torch.nn.Sequential(_Layer(count, inputs), _Layer(count, UNITS))
        self.head, self.offset = _weights(count, UNITS, 1), _weights(count, 1, 1)

    def forward(self, sequences: torch.Tensor) -> torch.Tensor:
        return _linear(self.layers(sequences), self.head, self.offset)[..., 0]
