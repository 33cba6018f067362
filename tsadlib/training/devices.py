"""Running torch anywhere, repeatably, and leaving its settings as they were."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import RLock
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from tsadlib.inputs import Array
from tsadlib.settings import check_number
from tsadlib.threads import is_small, one_thread

# torch's generator belongs to the process: two threads training at once would mix their draws.
_ONE_AT_A_TIME = RLock()


def choose_device(name: str) -> torch.device:
    """Return the device of that name. ``"auto"`` is a CUDA GPU that works, or else the CPU."""
    gpus = [f"cuda:{number}" for number in range(torch.cuda.device_count()) if name != "cpu"]
    if name == "auto":
        return torch.device(next((gpu for gpu in gpus if not _fault_of(gpu)), "cpu"))
    present = ["cuda"] * bool(gpus) + gpus + ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    if str(name) not in present:
        bare = str(name).startswith("cuda") and not torch.backends.cuda.is_built()
        why = "here" + bare * ", since this torch was built without CUDA"
        raise ValueError(f"device {name!r} is not available {why}. Use auto, {', '.join(present)}.")
    if str(name).startswith("cuda") and (fault := _fault_of(str(name))):
        raise ValueError(f"This torch cannot use device {name!r}: {fault}")
    return torch.device(name)


@cache
def _fault_of(gpu: str) -> str | None:
    """Try a GPU, since torch also counts those whose driver or card is too old for it."""
    try:
        torch.ones(2, device=gpu).sum().item()
    except (RuntimeError, AssertionError) as error:
        return str(error) or type(error).__name__
    return None


def draw_seeds(random_state: int | None, count: int = 1) -> list[int]:
    """Turn a ``random_state`` into seeds, without touching NumPy's global generator."""
    if random_state is not None:
        check_number("random_state", random_state, 0, whole=True)
    return np.random.SeedSequence(random_state).generate_state(count).tolist()


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    """Keep a GPU repeatable and in true float32, not TF32, and put its settings back afterwards."""
    cudnn: Any = torch.backends.cudnn
    # torch's older allow_tf32 switches raise once anyone has set these. Each inherits from those
    # before it, and stops doing so once it is set: so only what still differs is changed.
    kinds = torch.backends, cudnn, torch.backends.cuda.matmul, cudnn.conv, cudnn.rnn
    changes: list[tuple[Any, str, Any]] = [(kind, "fp32_precision", "ieee") for kind in kinds]
    changes += [(cudnn, "deterministic", True), (cudnn, "benchmark", False)]
    with ExitStack() as stack:
        for owner, name, value in changes if device.type == "cuda" else []:
            if (before := getattr(owner, name)) != value:
                stack.callback(setattr, owner, name, before)
                setattr(owner, name, value)
        yield


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch for building and training a network, and put its state back afterwards."""
    on_cpu = device.type == "cpu"
    forked = torch.random.fork_rng([] if on_cpu else [device], device_type=device.type)
    with _ONE_AT_A_TIME, forked, torch.enable_grad(), full_precision(device):
        # torch.manual_seed would also reseed the GPUs that are not forked.
        torch.default_generator.manual_seed(seed)
        if not on_cpu:
            state = torch.Generator(device).manual_seed(seed).get_state()
            torch.get_device_module(device).set_rng_state(state, device)
        yield


@contextmanager
def evaluating(network: nn.Module) -> Iterator[torch.device]:
    """Run a trained network, without gradients; gives the device that holds it."""
    device = device_of(network)
    with torch.inference_mode(), full_precision(device), one_thread(is_small(network)):
        yield device


def build(make: Callable[[], nn.Module]) -> nn.Module:
    """Build a network whose first weights do not matter, and leave torch's generator as it was."""
    with seeded(0, torch.device("cpu")), one_thread(torch_too=True):
        return make()


def restore_network(
    make: Callable[[], nn.Module], weights: dict[str, np.ndarray], device: str
) -> nn.Module:
    """Build a network, and give it saved weights."""
    network = build(make)
    network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    return network.to(choose_device(device), torch.float32).eval()


def device_of(network: nn.Module) -> torch.device:
    """Return the device that holds the network's weights."""
    return next(network.parameters()).device


def as_tensor(values: ArrayLike, device: torch.device) -> Tensor:
    """Copy scaled values to the device as float32."""
    return torch.from_numpy(np.array(values, dtype=np.float32, order="C")).to(device)


def as_array(values: Tensor) -> Array:
    """Bring a tensor back from its device, as float64."""
    return values.cpu().numpy().astype(np.float64)
