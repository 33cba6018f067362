from itertools import combinations_with_replacement
from math import ceil, exp, tanh

import pytest
import torch
from torch.testing import assert_close

from tsadlib.mscred.convlstm import SameConv, conv_lstm_step, temporal_attention
from tsadlib.mscred.folding import FoldingEncoderDecoder
from tsadlib.mscred.network import EncoderDecoder
from tsadlib.mscred.sharing import SharingEncoderDecoder
from tsadlib.training.devices import seeded

CPU = torch.device("cpu")


def sigmoid(value):
    return 1 / (1 + exp(-value))


def test_one_step_by_hand():
    gates = torch.tensor([0.1, 0.2, 0.3, 0.4]).view(1, 4, 1, 1)
    hidden, cell = conv_lstm_step(gates, torch.tensor(2.0), torch.tensor([0.5, -1.0, 0.25]))
    expected = sigmoid(0.2 - 2) * 2 + sigmoid(0.1 + 1) * tanh(0.3)
    assert cell.item() == pytest.approx(expected)
    assert hidden.item() == pytest.approx(sigmoid(0.4 + 0.25 * expected) * tanh(expected))


def test_attention_by_hand():
    states = torch.tensor([[1.0, 0.0], [0.0, 0.0], [1.0, 3.0]]).view(1, 3, 1, 1, 2)
    mix, alpha = temporal_attention(states)
    first, second, last = (exp(dot / 5) / (exp(0.2) + 1 + exp(2)) for dot in (1, 0, 10))
    assert alpha[0].tolist() == pytest.approx([first, second, last])
    assert mix.flatten().tolist() == pytest.approx([first + last, 3 * last])


def test_an_even_kernel_pads_the_far_edges():
    layer = SameConv(1, 1, kernel=2, stride=2, bias=False)
    torch.nn.init.ones_(layer.weight)
    assert layer(torch.ones(1, 1, 3, 3))[0, 0].tolist() == [[4, 2], [2, 1]]


@pytest.mark.parametrize("side", [15, 30])
@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("kernel", [2, 3])
def test_the_padding_is_tensorflows_but_for_one_case(kernel, stride, side):
    layer, maps = SameConv(1, 1, kernel, stride), torch.arange(side**2.0).view(1, 1, side, side)
    torch.nn.init.ones_(layer.weight)
    # TensorFlow adds as few zeros as will do, and puts an odd one at the far end.
    zeros = kernel - (side % stride or stride)
    before = 1 if (kernel, stride, side) == (3, 2, 30) else zeros // 2
    padded = torch.nn.functional.pad(maps, (before, zeros - before) * 2)
    assert_close(layer(maps), torch.conv2d(padded, layer.weight, layer.bias, stride))


def test_the_papers_shapes():
    with torch.device("meta"):
        network = EncoderDecoder(30, 3, (32, 64, 128, 256))
        encoded, decoded = [], []
        for layer in network.encoder:
            layer.register_forward_hook(lambda _, __, maps: encoded.append(maps.shape[1:]))
        for layer in network.decoder:
            layer.register_forward_pre_hook(lambda _, maps: decoded.append(maps[0].shape[1:]))
        output, alphas = network(torch.zeros(1, 5, 3, 30, 30))
    assert encoded == [(32, 30, 30), (64, 15, 15), (128, 8, 8), (256, 4, 4)]
    assert decoded == [(256, 4, 4), (256, 8, 8), (128, 15, 15), (64, 30, 30)]
    assert output.shape == (1, 3, 30, 30)
    assert [alpha.shape for alpha in alphas] == [(1, 5)] * 4
    for layers in (network.encoder, network.decoder):
        assert [layer.kernel_size[0] for layer in layers] == [3, 3, 2, 2]


@pytest.mark.parametrize("n_channels", [2, 3, 5, 8, 9, 17])
@pytest.mark.parametrize(
    ("lag", "ablation"),
    [(1, {}), (3, {}), (2, {"attention": False}), (1, {"recurrent_layers": 2})],
)
def test_shared_work_equals_the_plain_form(n_channels, lag, ablation):
    with seeded(n_channels, CPU):
        network = SharingEncoderDecoder(n_channels, 2, (2, 3, 4, 5), 4, **ablation).double()
        for weight in network.parameters():
            torch.nn.init.normal_(weight, std=0.3)
        matrices = torch.randn(3 + 3 * lag, 2, n_channels, n_channels, dtype=torch.float64)
    output = network.shared(matrices, lag)
    plain, _ = network(torch.stack([matrices[b::lag][:4] for b in range(3)]))
    assert_close(output, plain)
    weights = list(network.parameters())
    assert_close(*(torch.autograd.grad(y.square().sum(), weights) for y in (output, plain)))


def test_stacks_in_one_line_are_refused():
    network, stacks = EncoderDecoder(5, 3, (2, 2, 2, 2)), torch.zeros(5, 3, 5, 5)
    with pytest.raises(TypeError, match="lag"):
        network(stacks, lag=1)
    with pytest.raises(RuntimeError, match="channels"):
        network(stacks)


@pytest.mark.parametrize("count", range(5))
def test_the_deepest_layers_keep_their_conv_lstm(count):
    network = EncoderDecoder(4, 3, (2, 2, 2, 2), recurrent_layers=count)
    assert list(network.memory) == list("0123"[4 - count :])


def test_only_the_forget_gate_starts_with_a_bias():
    memory = EncoderDecoder(4, 3, (2, 2, 2, 2)).memory["0"]
    assert memory.from_input.bias.tolist() == [0, 0, 1, 1, 0, 0, 0, 0]


@pytest.mark.parametrize("varies", ["11", "00", "01101", "1" * 8, "1" * 9, "1" * 40 + "0"])
def test_folding_is_the_plain_network_on_a_packed_triangle(varies):
    size, kept = len(varies), [channel for channel, digit in enumerate(varies) if digit == "1"]
    pairs = list(combinations_with_replacement(kept, 2))
    side = max(ceil(len(pairs) ** 0.5), 1)
    with seeded(size, CPU):
        folded = FoldingEncoderDecoder([digit == "1" for digit in varies], 2, (6, 2, 2, 2)).double()
        for weight in folded.parameters():
            torch.nn.init.normal_(weight, std=0.3)
        stacks = torch.randn(7, 2, size, size, dtype=torch.float64)
        plain = EncoderDecoder(side, 2, (6, 2, 2, 2)).double()
    plain.load_state_dict(folded.state_dict())
    samples = torch.stack([stacks[b : b + 5] for b in range(3)])
    filled = pairs + [(0, 0)] * (side**2 - len(pairs))
    packed = torch.stack([samples[..., i, j] for i, j in filled], dim=-1)
    drawn = plain(packed.unflatten(-1, (side, side)))[0].flatten(-2)
    expected = torch.zeros_like(samples[:, -1])
    for place, (i, j) in enumerate(pairs):
        expected[..., i, j] = expected[..., j, i] = drawn[..., place]
    assert_close(folded(samples)[0], expected)
    assert_close(folded.shared(stacks, lag=1), expected)


def test_a_folded_network_starts_at_zero_and_with_middle_weights_alone():
    network = FoldingEncoderDecoder([True] * 4, 3, (2, 2, 2, 2))
    assert not network(torch.ones(1, 5, 3, 4, 4))[0].any()
    used = network.memory["0"].from_input.weight.any(dim=(0, 1))
    assert used.nonzero().tolist() == [[1, 1]]
