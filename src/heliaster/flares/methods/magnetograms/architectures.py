"""ResNet34 (He et al. 2016) and Inception V4 (Szegedy et al. 2017), for one channel and two classes.

Their parameters have timm's names, so that its ImageNet weights fit. Importing timm would take most of a
forecast's time.
"""

from collections import OrderedDict
from typing import TypeAlias

import torch
from torch import nn

_Kernel: TypeAlias = tuple[int, int]
_ROW, _COLUMN = (1, 7), (7, 1)


def resnet34() -> nn.Sequential:
    stages, channels = {}, 64
    for stage, (width, count) in enumerate([(64, 3), (128, 4), (256, 6), (512, 3)], 1):
        blocks = [_Residual(width if place else channels, width) for place in range(count)]
        stages[f"layer{stage}"], channels = nn.Sequential(*blocks), width
    stem = {"conv1": nn.Conv2d(1, 64, 7, 2, 3, bias=False), "bn1": nn.BatchNorm2d(64)}
    # Pooling first gives the same result, and leaves the ReLU a quarter of the pixels.
    return _named(
        **stem, pool=nn.MaxPool2d(3, 2, 1), relu=nn.ReLU(), **stages, mean=_mean(), fc=nn.Linear(512, 2)
    )


def inception_v4() -> nn.Sequential:
    features = [
        *(_unit(1, 32, stride=2), _unit(32, 32, same=False), _unit(32, 64)),
        _Branches(maxpool=nn.MaxPool2d(3, 2), conv=_unit(64, 96, stride=2)),
        _numbered(
            nn.Sequential(_unit(160, 64, (1, 1)), _unit(64, 96, same=False)),
            nn.Sequential(*_chain(160, 64, (64, _ROW), (64, _COLUMN)), _unit(64, 96, same=False)),
        ),
        _Branches(conv=_unit(192, 192, stride=2), maxpool=nn.MaxPool2d(3, 2)),
        *(_inception_a() for _ in range(4)),
        _numbered(
            _unit(384, 384, stride=2),
            nn.Sequential(*_chain(384, 192, (224, (3, 3))), _unit(224, 256, stride=2)),
            nn.MaxPool2d(3, 2),
        ),
        *(_inception_b() for _ in range(7)),
        _numbered(
            nn.Sequential(_unit(1024, 192, (1, 1)), _unit(192, 192, stride=2)),
            nn.Sequential(*_chain(1024, 256, (256, _ROW), (320, _COLUMN)), _unit(320, 320, stride=2)),
            nn.MaxPool2d(3, 2),
        ),
        *(_InceptionC() for _ in range(3)),
    ]
    return _named(features=nn.Sequential(*features), mean=_mean(), last_linear=nn.Linear(1536, 2))


def initialise(network: nn.Sequential) -> None:
    """Give a new network the weights from which it learns best without ImageNet's."""
    if hasattr(network, "features"):
        # With no shortcuts, Inception's gradients are noise for hundreds of steps unless most ReLUs start out open.
        for layer in nn.ModuleList(list(network[0].children())[:-1]).modules():
            if isinstance(layer, nn.BatchNorm2d):
                nn.init.ones_(layer.bias)
        return
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight, mode="fan_out", nonlinearity="relu")
        elif isinstance(layer, _Residual):
            nn.init.zeros_(layer.bn2.weight)


class _Residual(nn.Module):
    """Two convolutions and a shortcut. A block that widens also halves the image."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        shortcut = (
            [nn.Conv2d(inputs, outputs, 1, 2, bias=False), nn.BatchNorm2d(outputs)] if stride > 1 else []
        )
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential(*shortcut)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        residual = self.bn2(self.conv2(self.bn1(self.conv1(images)).relu_()))
        return residual.add_(self.downsample(images)).relu_()


class _Branches(nn.ModuleDict):
    """Joins the channels that its branches make of one input."""

    def __init__(self, **branches: nn.Module) -> None:
        super().__init__(branches)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return torch.cat([branch(images) for branch in self.values()], 1)


class _InceptionC(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        row, column = (1, 3), (3, 1)
        self.branch0, self.branch1_0 = _unit(1536, 256, (1, 1)), _unit(1536, 384, (1, 1))
        self.branch1_1a, self.branch1_1b = _unit(384, 256, row), _unit(384, 256, column)
        self.branch2_0, self.branch2_1, self.branch2_2 = _chain(1536, 384, (448, column), (512, row))
        self.branch2_3a, self.branch2_3b = _unit(512, 256, row), _unit(512, 256, column)
        self.branch3 = _pooled(1536, 256)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        shallow, deep = self.branch1_0(images), self.branch2_2(self.branch2_1(self.branch2_0(images)))
        forks = (
            self.branch1_1a(shallow),
            self.branch1_1b(shallow),
            self.branch2_3a(deep),
            self.branch2_3b(deep),
        )
        return torch.cat([self.branch0(images), *forks, self.branch3(images)], 1)


def _inception_a() -> nn.Module:
    square = (96, (3, 3))
    return _numbered(
        _unit(384, 96, (1, 1)), _chain(384, 64, square), _chain(384, 64, square, square), _pooled(384, 96)
    )


def _inception_b() -> nn.Module:
    return _numbered(
        _unit(1024, 384, (1, 1)),
        _chain(1024, 192, (224, _ROW), (256, _COLUMN)),
        _chain(1024, 192, (192, _COLUMN), (224, _ROW), (224, _COLUMN), (256, _ROW)),
        _pooled(1024, 128),
    )


def _unit(
    inputs: int, outputs: int, kernel: _Kernel = (3, 3), stride: int = 1, same: bool = True
) -> nn.Module:
    """Convolve, normalise and rectify. Unless it strides or is not `same`, the image keeps its size."""
    padding = (kernel[0] // 2, kernel[1] // 2) if same and stride == 1 else 0
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
    return _named(conv=convolution, bn=nn.BatchNorm2d(outputs, eps=0.001), relu=nn.ReLU(inplace=True))


def _chain(inputs: int, narrowed: int, *steps: tuple[int, _Kernel]) -> nn.Sequential:
    """Narrow the channels pixel by pixel, then take each step's (channels, kernel)."""
    units = nn.Sequential()
    for outputs, kernel in [(narrowed, (1, 1)), *steps]:
        units.append(_unit(inputs, outputs, kernel))
        inputs = outputs
    return units


def _pooled(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.AvgPool2d(3, 1, 1, count_include_pad=False), _unit(inputs, outputs, (1, 1)))


def _numbered(*branches: nn.Module) -> nn.Module:
    return _Branches(**{f"branch{place}": branch for place, branch in enumerate(branches)})


def _mean() -> nn.Module:
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())


def _named(**layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(layers))
