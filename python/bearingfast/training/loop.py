"""The training loop."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import torch
from torch import Tensor, nn

from bearingfast.models.blocks import Inputs
from bearingfast.training.muon import Muon
from bearingfast.training.recipes import Recipe

Batch = tuple[Inputs, Tensor]
Progress = Callable[[int, int], None]

_OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": lambda parameters, lr: torch.optim.Adam(parameters, lr, fused=True),
    "adagrad": torch.optim.Adagrad,
    "adadelta": torch.optim.Adadelta,
    "muon": Muon,
}


@dataclass
class History:
    """Mean loss and accuracy (0 to 1) per epoch; the last two only with validation windows."""

    loss: list[float] = field(default_factory=list)
    accuracy: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    validation_accuracy: list[float] = field(default_factory=list)


def train_network(
    network: nn.Module,
    batches: Iterator[Batch],
    recipe: Recipe,
    *,
    n_steps: int,
    steps_per_epoch: int,
    class_weights: Tensor | None = None,
    validation: Batch | None = None,
    progress: Progress | None = None,
) -> History:
    """Train in place and keep the last epoch: the validation batch is watched, never used."""
    optimizer = _OPTIMIZERS[recipe.optimizer](network.parameters(), lr=recipe.learning_rate)
    schedule: torch.optim.lr_scheduler.LRScheduler
    if recipe.steps:
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, recipe.learning_rate, total_steps=n_steps, cycle_momentum=False
        )
    else:
        # The papers give an initial rate. At a constant one, batch-norm statistics trail the
        # weights, and the last epoch's accuracy is a matter of luck.
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, n_steps)
    criterion = nn.CrossEntropyLoss(class_weights, label_smoothing=recipe.label_smoothing)
    history = History()
    step = 0
    while step < n_steps:
        network.train()
        loss_sum = correct = seen = 0.0
        for inputs, targets in islice(batches, steps_per_epoch):
            logits = network(inputs)
            loss = criterion(logits, targets)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            loss_sum += loss.item() * len(targets)
            correct += (logits.argmax(dim=1) == targets).sum().item()
            seen += len(targets)
            step += 1
            if progress:
                progress(step, n_steps)
        history.loss.append(loss_sum / seen)
        history.accuracy.append(correct / seen)
        network.eval()
        if validation:
            inputs, targets = validation
            with torch.inference_mode():
                logits = network(inputs)
            history.validation_loss.append(criterion(logits, targets).item())
            history.validation_accuracy.append((logits.argmax(1) == targets).float().mean().item())
    return history
