"""AdamW through torch's functional interface.

``torch.optim.AdamW`` imports torch's compiler, which takes about as long as a default MAF-LSTM
takes to train, and every new process would pay for it. The arithmetic here is the same kernel.
"""

import torch
from torch import nn
from torch.optim.adamw import adamw


class AdamW:
    """Keeps the running moments of a network's weights, with torch's default betas and epsilon.

    >>> network = nn.Linear(1, 1, bias=False)
    >>> nn.init.ones_(network.weight).sum().backward()
    >>> AdamW(network, weight_decay=0.0).step(learning_rate=0.25)
    >>> network.weight.item()
    0.75
    """

    def __init__(self, network: nn.Module, weight_decay: float) -> None:
        self.weight_decay = weight_decay
        # For each weight: the means of its gradient and of the square, and its count of steps.
        self.state = [
            (w, torch.zeros_like(w), torch.zeros_like(w), w.new_zeros((), dtype=torch.float32))
            for w in network.parameters()
        ]

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Move the weights that have a gradient, and clear their gradients."""
        moving = [(w, w.grad, *moments) for w, *moments in self.state if w.grad is not None]
        weights, gradients, means, squares, counts = map(list, zip(*moving, strict=True))
        adamw(
            weights,
            gradients,
            means,
            squares,
            [],
            counts,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=learning_rate,
            weight_decay=self.weight_decay,
            eps=1e-8,
            maximize=False,
        )
        for weight in weights:
            weight.grad = None
