import io
import subprocess
import sys
from copy import deepcopy

import pytest
import torch
from torch import nn

from tsadlib.training import Schedule, train
from tsadlib.training.devices import draw_seeds, seeded

CPU = torch.device("cpu")
SAMPLES, VALIDATION = torch.arange(10), torch.arange(10, 13)


def one_weight():
    network = nn.Linear(1, 1, bias=False)
    nn.init.zeros_(network.weight)
    return network


def towards(network, target):
    return lambda batch: (network.weight.sum() - target) ** 2


def test_training_lowers_the_loss():
    network = one_weight()
    history = train(network, towards(network, 1), SAMPLES, VALIDATION, Schedule(40, 2, 0.05))
    assert network.weight.item() == pytest.approx(1, abs=0.01)
    assert len(history.train_loss) == len(history.validation_loss) == 40
    assert not network.training


def test_early_stopping_keeps_the_best_weights_and_their_buffers():
    network = one_weight()
    network.register_buffer("copy", torch.zeros(()))
    # Adam moves about 0.1 an epoch towards 100, and passes the validation's best, 0.3, on its way.
    history = train(
        network,
        towards(network, 100),
        SAMPLES,
        VALIDATION,
        Schedule(50, 10, 0.1, patience=4),
        validation_loss=towards(network, 0.3),
        after_epoch=lambda: network.copy.copy_(network.weight.sum()),
    )
    assert (history.best_epoch, len(history.train_loss)) == (2, 7)
    assert network.weight.item() == network.copy.item() == pytest.approx(0.3, abs=0.01)


def test_gains_below_the_minimum_do_not_extend_training():
    network = one_weight()
    schedule = Schedule(50, 10, 1e-4, patience=3, min_gain=0.01)
    assert len(train(network, towards(network, 1), SAMPLES, VALIDATION, schedule).train_loss) == 4


@pytest.mark.parametrize(("steps", "sizes"), [(None, [4, 4, 2]), (5, [4] * 5)])
def test_an_epoch_is_one_pass_or_a_fixed_number_of_steps(steps, sizes):
    network, seen = one_weight(), []

    def loss(batch):
        if network.training:
            seen.append(batch.tolist())
        return network.weight.sum()

    train(network, loss, SAMPLES, VALIDATION, Schedule(1, 4, 0.1, steps))
    assert [len(batch) for batch in seen] == sizes
    assert sorted(sum(seen, [])[:10]) == SAMPLES.tolist()


def test_annealing_halves_the_distance_travelled():
    network = one_weight()
    schedule = Schedule(1, 1, 0.01, steps=100, anneal=True, clip=1.0)
    train(network, lambda batch: -network.weight.sum(), SAMPLES, VALIDATION, schedule)
    assert network.weight.item() == pytest.approx(0.5, abs=0.01)


def test_the_steps_are_those_of_torchs_optimiser_and_scheduler():
    with seeded(0, CPU):
        ours, rows = nn.Linear(3, 2), torch.randn(8, 3)
    ours.bias.requires_grad_(False)
    plain = deepcopy(ours)
    schedule = Schedule(2, 4, 0.01, steps=10, anneal=True, weight_decay=0.5)
    train(ours, lambda batch: ours(rows).square().mean(), SAMPLES, VALIDATION, schedule)
    optimizer = torch.optim.AdamW(plain.parameters(), 0.01, weight_decay=0.5)
    rate = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 20)
    for _ in range(20):
        optimizer.zero_grad()
        plain(rows).square().mean().backward()
        optimizer.step()
        rate.step()
    torch.testing.assert_close(ours.state_dict(), plain.state_dict(), rtol=0, atol=1e-6)


def test_training_does_not_load_torchs_compiler():
    fit = "tsadlib.MAFLSTM(epochs=1, batches_per_epoch=1).fit(range(300))"
    code = f"import sys, tsadlib; {fit}; assert 'torch._dynamo' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_nan_loss_is_an_error():
    network = one_weight()
    with pytest.raises(FloatingPointError, match="NaN or infinite in epoch 1"):
        train(network, towards(network, torch.nan), SAMPLES, VALIDATION, Schedule(3, 5, 0.1))


@pytest.mark.parametrize(
    ("terminal", "progress", "shown"), [(1, True, True), (1, False, False), (0, True, False)]
)
def test_the_bar_appears_on_a_terminal_only(monkeypatch, terminal, progress, shown):
    stderr, network = io.StringIO(), one_weight()
    stderr.isatty = lambda: bool(terminal)
    monkeypatch.setattr(sys, "stderr", stderr)
    train(network, towards(network, 1), SAMPLES, VALIDATION, Schedule(1, 5, 0.1), progress=progress)
    assert ("training" in stderr.getvalue()) == shown


def test_seeding_repeats_and_restores():
    before = torch.get_rng_state()
    with torch.no_grad(), seeded(1, CPU):
        first = torch.rand(3)
        assert torch.is_grad_enabled()
    with seeded(1, CPU):
        assert torch.equal(torch.rand(3), first)
    assert torch.equal(torch.get_rng_state(), before)
    assert draw_seeds(3, 2) == draw_seeds(3, 2) != draw_seeds(None, 2)
