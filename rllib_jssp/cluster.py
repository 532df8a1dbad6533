"""Start a private Ray, or join the cluster that the user named."""

import logging
import os
import secrets
import signal
import site
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

import grpc
import psutil
import ray
from ray._private.services import ConsolePopen, canonicalize_bootstrap_address
from ray.cloudpickle import cloudpickle
from ray.train.torch.config import _setup_torch_process_group

from jssp.budget import sigterm_as_ctrl_c
from jssp.errors import InputError
from jssp.kernels import count_cores
from jssp.parts import name_of

_PACKAGES = ("jssp", "jssp_envs", "rllib_jssp")
_CONNECT_SECONDS = 8
_BUSY_SECONDS = 10  # Ray takes a moment to free what a finished run held
_OBJECT_STORE_BYTES = 2**29
# A socket's path may have 103 bytes, and our folder and Ray's names inside it take up to 77.
_LONGEST_TEMPORARY_PATH = 26


@contextmanager
def connect(address: str | None = None, cpus: int | None = None) -> Iterator[None]:
    """Have Ray running inside the block.

    A Ray that the caller started is used and left alone. Otherwise this joins the cluster at
    `address`, or starts one with `cpus` that only this machine can reach, until the block ends.
    """
    if ray.is_initialized():
        if address not in (None, "auto", ray.get_runtime_context().gcs_address):
            raise InputError(f"Ray is already connected, and not to {address}; shut it down first.")
        yield
        return
    with (
        patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0"),
        # Or it reports as an error that RLlib passes each runner its config by reference.
        patch.dict(os.environ, {"RAY_BACKEND_LOG_LEVEL": "fatal", **os.environ}),
        patch("ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
        # Ray's own handler would exit at once, and stay after the block.
        patch("ray._private.utils.set_sigterm_handler"),
        sigterm_as_ctrl_c(),
        _short_temporary_folder() as folder,
        ExitStack() as stack,
    ):
        if address:
            stack.callback(ray.shutdown)
            _join(address)
        else:
            _start_private(stack, folder, cpus or count_cores())
        yield


def free_resources(wanted: dict[str, float]) -> dict[str, float]:
    """Return how much of each wanted resource is free, after a short wait if that could help."""
    total = ray.cluster_resources()
    possible = all(total.get(kind, 0) >= amount for kind, amount in wanted.items())
    deadline = time.monotonic() + (_BUSY_SECONDS if possible else 0)
    while True:
        # What a placement group holds for us, as under Ray Tune, does not show as available.
        found = total if ray.util.get_current_placement_group() else ray.available_resources()
        free = {kind: found.get(kind, 0) for kind in wanted}
        if all(free[kind] >= wanted[kind] for kind in wanted) or time.monotonic() >= deadline:
            return free
        time.sleep(0.1)


def _short_temporary_folder() -> tempfile.TemporaryDirectory[str]:
    too_long = len(os.fsencode(tempfile.gettempdir())) > _LONGEST_TEMPORARY_PATH
    parent = "/tmp" if too_long and os.name == "posix" else None
    return tempfile.TemporaryDirectory(prefix="ray", dir=parent, ignore_cleanup_errors=True)


def _start_private(stack: ExitStack, folder: str, cpus: int) -> None:
    # Ray has no public way to stay on loopback. It reads this switch once, at import, and each of
    # its processes reads it from the environment.
    stack.enter_context(patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"))
    stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
    # Learners would listen on the host name's address, and meet at a port of every interface.
    interfaces = dict.fromkeys(("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"), _loopback_name())
    stack.enter_context(patch.dict(os.environ, interfaces))
    meet = partial(_connect_learners, Path(folder))
    stack.enter_context(patch("ray.train.torch.config._TorchBackend.on_start", meet))
    # Its processes will ignore SIGTERM, and Ray would give each a second to heed it.
    stack.enter_context(patch.object(ConsolePopen, "terminate", _kill_with_descendants))
    stack.callback(ray.shutdown)
    # Even with no dashboard, its process would start and probe cloud metadata addresses.
    with patch("ray._private.node.Node.start_api_server"), _children_ignoring_sigterm():
        ray.init(
            "local",
            num_cpus=cpus,
            include_dashboard=False,
            object_store_memory=_OBJECT_STORE_BYTES,
            logging_level=logging.ERROR,
            log_to_driver=False,
            _temp_dir=folder,
        )


def _loopback_name() -> str:
    interfaces = psutil.net_if_addrs().items()
    return next(name for name, own in interfaces if "127.0.0.1" in (each.address for each in own))


def _connect_learners(folder: Path, learners: Any, _config: Any) -> None:
    """Form torch's process group as Ray would, but through a file."""
    meeting = (folder / secrets.token_hex(8)).as_posix().lstrip("/")
    group = {
        "backend": "nccl" if learners.get_resources_per_worker().get("GPU") else "gloo",
        "world_size": len(learners),
        "init_method": f"file:///{meeting}",
    }
    join = partial(learners.execute_single_async, func=_setup_torch_process_group, **group)
    ray.get([join(rank, world_rank=rank) for rank in range(len(learners))])


@contextmanager
def _children_ignoring_sigterm() -> Iterator[None]:
    """Schedulers signal every process of a job, and Ray must last until the run is saved.

    Ray does the same for Ctrl-C. Its processes still end with it, and with this one.
    """
    with ExitStack() as stack:
        if os.name == "posix":
            before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def _kill_with_descendants(process: ConsolePopen) -> None:
    """Ray's agents would outlive a killed parent by more than a minute."""
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(process.pid)
        for member in (root, *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                member.kill()


def _join(address: str) -> None:
    remedy = "Give HOST:PORT as `ray start --head` prints it, on a machine of that cluster."
    if address == "local" or "://" in address:
        raise InputError(f"{address} is not a cluster's address. {remedy}")
    try:
        # Ray itself would retry an address for many minutes.
        found = canonicalize_bootstrap_address(address) if address == "auto" else address
        with grpc.insecure_channel(found or "", [("grpc.enable_http_proxy", 0)]) as channel:
            grpc.channel_ready_future(channel).result(_CONNECT_SECONDS)
    except (grpc.FutureTimeoutError, ConnectionError):
        raise InputError(f"No Ray cluster answers at {address}. {remedy}") from None
    try:
        packages = [import_module(name).__path__[0] for name in _PACKAGES]
        ray.init(address, runtime_env={"py_modules": packages}, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
        raise InputError(f"Cannot join the Ray cluster at {address}: {error}") from None


@contextmanager
def sent_along(settings: Iterable[Any]) -> Iterator[None]:
    """Send the user's own functions and classes as code, for a worker may lack their modules."""
    names = {name_of(value).partition(":")[0] for value in settings if callable(value)}
    names -= cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in names if name in sys.modules]
    installed = (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"))
    with ExitStack() as stack:
        for module in modules:
            if not (getattr(module, "__file__", None) or installed[0]).startswith(installed):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield
