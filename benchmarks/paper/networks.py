"""The paper's eight baseline networks. Each maps rows (n, inputs), scaled into [-1, 1], to values (n, 1).

The tasks have one or two inputs, so the sequence models read a sequence of one or two steps, one per input.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

WIDTH = 128
NARROW = 32  # for the networks of several layers, whose size grows with the square of the width


def relu_mlp(inputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))


class Siren(nn.Module):
    """One layer of sines. Trained with an input gain of 10, its frequency is the SIREN paper's 30."""

    FREQUENCY = 3.0

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.phases, self.head = nn.Linear(inputs, WIDTH), nn.Linear(WIDTH, 1)
        nn.init.uniform_(self.phases.weight, -1 / inputs, 1 / inputs)
        nn.init.uniform_(self.phases.bias, -math.pi, math.pi)
        bound = math.sqrt(6 / WIDTH) / 30
        nn.init.uniform_(self.head.weight, -bound, bound)

    def forward(self, x: Tensor) -> Tensor:
        return torch.as_tensor(self.head(torch.sin(self.phases(self.FREQUENCY * x))))


class RadialBasis(nn.Module):
    """Gaussians with learned centres and widths. The centres start spread over [-reach, reach], the inputs' range."""

    def __init__(self, inputs: int, reach: float) -> None:
        super().__init__()
        self.centres = nn.Parameter(torch.empty(WIDTH, inputs).uniform_(-reach, reach))
        self.log_sharpness = nn.Parameter(torch.zeros(WIDTH))
        self.head = nn.Linear(WIDTH, 1)

    def forward(self, x: Tensor) -> Tensor:
        squared_distance = (x[:, None] - self.centres).square().sum(2)
        return torch.as_tensor(self.head(torch.exp(-squared_distance * self.log_sharpness.exp())))


class NBeats(nn.Module):
    """Generic blocks: each adds to the forecast, and the next sees what its backcast left unexplained."""

    def __init__(self, inputs: int, blocks: int = 2) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Linear(inputs, NARROW),
                nn.ReLU(),
                nn.Linear(NARROW, NARROW),
                nn.ReLU(),
                nn.Linear(NARROW, inputs + 1),
            )
            for _ in range(blocks)
        )

    def forward(self, x: Tensor) -> Tensor:
        total = x.new_zeros(len(x), 1)
        for block in self.blocks:
            backcast, forecast = block(x).split([x.shape[1], 1], dim=1)
            x, total = x - backcast, total + forecast
        return total


class Lstm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cell, self.head = nn.LSTMCell(1, NARROW), nn.Linear(NARROW, 1)

    def forward(self, x: Tensor) -> Tensor:
        state = self.cell(x[:, :1])
        for step in range(1, x.shape[1]):
            state = self.cell(x[:, step : step + 1], state)
        return torch.as_tensor(self.head(state[0]))


class Transformer(nn.Module):
    """One encoder layer of two heads; `distil` then works on (n, channels, steps) and leaves `steps` of them."""

    def __init__(self, inputs: int, distil: nn.Module, steps: int) -> None:
        super().__init__()
        self.embedding = nn.Linear(1, NARROW)
        self.positions = nn.Parameter(0.1 * torch.randn(inputs, NARROW))
        self.encoder = nn.TransformerEncoderLayer(NARROW, 2, 2 * NARROW, dropout=0.0, batch_first=True)
        self.head = nn.Sequential(distil, nn.Flatten(), nn.Linear(steps * NARROW, 1))

    def forward(self, x: Tensor) -> Tensor:
        encoded = self.encoder(self.embedding(x[:, :, None]) + self.positions)
        return torch.as_tensor(self.head(encoded.transpose(1, 2)))


def informer(inputs: int) -> nn.Module:
    """The encoder with Informer's distilling layer. On so few steps its sparse attention is full attention."""
    distil = nn.Sequential(nn.Conv1d(NARROW, NARROW, 3, padding=1), nn.ELU(), nn.MaxPool1d(3, stride=2, padding=1))
    return Transformer(inputs, distil, steps=(inputs + 1) // 2)


class TemporalConvolution(nn.Module):
    """One residual block of two causal convolutions, which sees three steps back from the last."""

    def __init__(self) -> None:
        super().__init__()
        causal = nn.ConstantPad1d((1, 0), 0.0)
        self.block = nn.Sequential(
            causal, nn.Conv1d(1, NARROW, 2), nn.ReLU(), causal, nn.Conv1d(NARROW, NARROW, 2), nn.ReLU()
        )
        self.skip, self.head = nn.Linear(1, NARROW), nn.Linear(NARROW, 1)

    def forward(self, x: Tensor) -> Tensor:
        return torch.as_tensor(self.head(torch.relu(self.block(x[:, None])[:, :, -1] + self.skip(x[:, -1:]))))


# Each builder takes the number of inputs and their reach: the gain that multiplies them.
NETWORKS: dict[str, Callable[[int, float], nn.Module]] = {
    "ReLU MLP": lambda inputs, _: relu_mlp(inputs),
    "SIREN": lambda inputs, _: Siren(inputs),
    "RBF": RadialBasis,
    "N-BEATS": lambda inputs, _: NBeats(inputs),
    "LSTM": lambda *_: Lstm(),
    "Transformer": lambda inputs, _: Transformer(inputs, nn.Identity(), steps=inputs),
    "Informer": lambda inputs, _: informer(inputs),
    "TCN": lambda *_: TemporalConvolution(),
}
SLOW = ("LSTM", "Transformer", "Informer", "TCN")
