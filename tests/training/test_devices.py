"""All four methods on a device other than the CPU: CUDA where there is one, and a stand-in."""

from contextlib import nullcontext
from functools import cache
from operator import attrgetter

import numpy as np
import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

import tsadlib
from tsadlib import MAFLSTM, MSCRED, OracleAD, Telemanom, catalogue
from tsadlib.training import devices

RNG = np.random.default_rng(0)
ROWS = np.sin(np.arange(2400)[:, None] / [5, 8, 13]) + 0.1 * RNG.normal(size=(2400, 3))
TRAIN, TEST = ROWS[:1500], ROWS[1500:].copy()
TEST[600:640, 1] += 8
METHODS = [catalogue.find(name) for name in catalogue.METHODS]
BACKENDS, CUDA = torch.backends, torch.device("cuda")

# An epoch of so many steps, on the smallest network that takes every path: meta is slow.
TINY = {
    "Telemanom": lambda steps: Telemanom(window=3, burn_in=1, steps=steps, n_jobs=1),
    "Telemanom, windows": lambda steps: Telemanom.paper(window=3, horizon=2, steps=steps, n_jobs=1),
    "MSCRED": lambda steps: MSCRED(windows=(2, 4), stride=2, history=2, steps=steps, batch_size=32),
    "OracleAD": lambda steps: OracleAD(window=3, steps=steps),
    "MAFLSTM": lambda steps: MAFLSTM(windows=(1, 4), branch_steps=2, batches_per_epoch=steps),
}


class StandInGPU(TorchFunctionMode):
    """Makes torch's meta device, which has shapes and no numbers, behave as a GPU does.

    Mixing its tensors with the CPU's is an error. Reading one gives ones, and counts as a wait.
    """

    waits = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        given = [*args, *kwargs.values()]
        given += [item for part in given if isinstance(part, list | tuple) for item in part]
        kinds = {item.device.type for item in given if isinstance(item, Tensor) and item.ndim}
        if function is not torch._has_compatible_shallow_copy_type:  # Module.to asks this
            assert len(kinds) <= 1, f"{function.__name__} mixes {kinds}"
        reads = (Tensor.cpu, Tensor.item, Tensor.tolist, Tensor.__float__, Tensor.__bool__)
        if function in reads and args[0].is_meta:
            self.waits += 1
            return function(torch.ones(args[0].shape, dtype=args[0].dtype))
        return function(*args, **kwargs)


@pytest.mark.parametrize("name", TINY)
def test_tensors_stay_on_the_device_and_no_training_step_waits_for_it(name, monkeypatch):
    monkeypatch.setattr(devices, "choose_device", lambda _: torch.device("meta"))
    monkeypatch.setattr(devices, "seeded", lambda *_: nullcontext())
    waits = []
    for steps in (1, 2):
        with torch.random.fork_rng([]), StandInGPU() as gpu:
            model = TINY[name](steps).set_params(epochs=1).fit(TRAIN[:110, :2])
        waits.append(gpu.waits)
    assert 0 < waits[0] == waits[1]
    assert devices.device_of(model.network_).type == "meta"
    with StandInGPU():
        stream = model.stream()
        assert [len(stream.update(TEST[:n, :2])) for n in (20, 1)] == [20, 1]


def test_the_stand_in_catches_a_tensor_left_on_the_cpu():
    with StandInGPU(), pytest.raises(AssertionError, match="mixes"):
        torch.zeros(3, device="meta")[torch.arange(2)]


@pytest.mark.parametrize("method", METHODS)
def test_a_device_that_is_absent_is_refused(method):
    with pytest.raises(ValueError, match="device 'cuda:99' is not available"):
        method(device="cuda:99").fit(TRAIN)


@pytest.mark.gpu
@pytest.mark.parametrize("method", METHODS)
def test_auto_trains_on_cuda_and_its_weights_score_alike_on_the_cpu(method, tmp_path):
    model = method().fit(TRAIN)
    assert devices.device_of(model.network_).type == "cuda"
    assert model.predict(TEST)[600:640].any()
    model.save(tmp_path / "model.tsad")
    expected = tsadlib.load(tmp_path / "model.tsad", device="cpu").decision_function(TEST)
    stream = model.stream()
    streamed = np.concatenate([stream.update(rows) for rows in np.split(TEST, range(700, 720))])
    for scores in (model.decision_function(TEST), streamed):
        np.testing.assert_allclose(scores, expected, rtol=1e-3, atol=1e-3 * np.median(expected))


@pytest.fixture
def gpus(monkeypatch):
    """Make torch count a GPU for each argument: None for one that works, or else its error."""

    def install(*errors):
        ones = torch.ones

        def kernel(*size, device=None, **options):
            if not str(device).startswith("cuda"):
                return ones(*size, device=device, **options)
            if error := errors[torch.device(device).index or 0]:
                raise error
            return ones(*size, **options)

        monkeypatch.setattr(torch, "ones", kernel)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(errors))
        monkeypatch.setattr(BACKENDS.mps, "is_available", lambda: True)
        monkeypatch.setattr(devices, "_fault_of", cache(devices._fault_of.__wrapped__))

    return install


OLD_DRIVER = RuntimeError("The NVIDIA driver on your system is too old")
OLD_CARD = torch.AcceleratorError("CUDA error: no kernel image is available")


@pytest.mark.parametrize(
    ("errors", "best"),
    [([], "cpu"), ([None, None], "cuda:0"), ([OLD_DRIVER], "cpu"), ([OLD_CARD, None], "cuda:1")],
)
def test_auto_is_the_first_gpu_that_works_and_never_mps(gpus, errors, best):
    gpus(*errors)
    chosen = [str(devices.choose_device(name)) for name in ("auto", "cpu", "mps")]
    assert chosen == [best, "cpu", "mps"]
    with pytest.raises(ValueError, match="'cuda:2' is not available"):
        devices.choose_device("cuda:2")


def test_with_a_gpu_that_cannot_be_used_a_model_trains_and_opens_on_the_cpu(gpus, tmp_path):
    gpus(OLD_DRIVER)
    model = TINY["MAFLSTM"](1).fit(TRAIN)
    model.save(tmp_path / "model")
    assert devices.device_of(tsadlib.load(tmp_path / "model").network_).type == "cpu"
    with pytest.raises(ValueError, match="cannot use device 'cuda': .* driver .* too old"):
        model.set_params(device="cuda").fit(TRAIN)


PRECISIONS = [f"{kind}.fp32_precision" for kind in ("cuda.matmul", "cudnn.conv", "cudnn.rnn")]
USERS_SETTINGS = [
    ("cudnn.benchmark", True),
    ("fp32_precision", "tf32"),
    ("cudnn.fp32_precision", "tf32"),
    ("cuda.matmul.fp32_precision", "tf32"),
    ("cudnn.rnn.fp32_precision", "ieee"),
    ("cuda.matmul.allow_tf32", True),
    ("cudnn.allow_tf32", False),
]


@pytest.fixture(params=USERS_SETTINGS, ids=lambda setting: setting[0])
def _users_setting(request):
    path, value = request.param
    owner, _, name = f"backends.{path}".rpartition(".")
    before = attrgetter(path)(BACKENDS)
    setattr(attrgetter(owner)(torch), name, value)
    yield
    setattr(attrgetter(owner)(torch), name, before)


def torch_settings():
    """Read every switch, now and after the user's next change of the one that all inherit from."""

    def read(name):
        try:
            return attrgetter(name)(BACKENDS)
        except RuntimeError:  # an older switch, once a newer one disagrees with it
            return "refused"

    names = [*dict(USERS_SETTINGS), *PRECISIONS, "cudnn.deterministic", "mkldnn.fp32_precision"]
    readings = []
    for precision in ("ieee", "tf32", BACKENDS.fp32_precision):
        BACKENDS.fp32_precision = precision
        readings.append({name: read(name) for name in names})
    return readings


@pytest.mark.usefixtures("_users_setting")
def test_full_precision_overrules_a_users_settings_and_puts_them_back():
    before = torch_settings()
    with devices.full_precision(CUDA):
        assert attrgetter(*PRECISIONS)(BACKENDS) == ("ieee",) * 3
        assert (BACKENDS.cudnn.deterministic, BACKENDS.cudnn.benchmark) == (True, False)
    assert torch_settings() == before
    with pytest.raises(KeyError), devices.full_precision(CUDA):
        raise KeyError
    assert torch_settings() == before


@pytest.mark.gpu
@pytest.mark.usefixtures("_users_setting")
@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: torch.nn.Linear(512, 512), (512, 512)),
        (lambda: torch.nn.Conv2d(64, 64, 3), (8, 64, 32, 32)),
        (lambda: torch.nn.LSTM(256, 256), (4, 256, 256)),
    ],
    ids=["product", "convolution", "LSTM"],
)
def test_a_gpu_computes_in_float32_and_not_tf32(make, shape):
    with devices.seeded(0, torch.device("cpu")):
        layer, rows = make().double(), torch.randn(shape, dtype=torch.float64)
    exact = layer(rows)[0].detach()
    with devices.evaluating(layer.float().cuda()):
        found = layer(rows.float().cuda())[0].cpu()
    assert (found - exact).norm() / exact.norm() < 2e-5  # TF32 keeps 10 bits, so about 3e-4


@pytest.mark.gpu
@pytest.mark.usefixtures("_users_setting")
@pytest.mark.parametrize("name", TINY)
def test_on_a_gpu_a_users_settings_neither_stop_a_method_nor_are_changed(name):
    before = torch_settings(), torch.cuda.get_rng_state().tolist()
    first, second = (TINY[name](5).set_params(epochs=1, device="cuda").fit(TRAIN) for _ in "12")
    np.testing.assert_array_equal(first.decision_function(TEST), second.decision_function(TEST))
    assert (torch_settings(), torch.cuda.get_rng_state().tolist()) == before
