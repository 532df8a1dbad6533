"""Start a private Ray, or join the cluster that the user named."""

import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from unittest.mock import patch

import grpc
import ray
from ray._private.services import canonicalize_bootstrap_address

from jssp.errors import InputError
from jssp.kernels import count_cores

_PACKAGES = ("jssp", "jssp_envs", "rllib_jssp")
_CONNECT_SECONDS = 8
_OBJECT_STORE_BYTES = 2**29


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
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder,
        ExitStack() as stack,
    ):
        stack.callback(ray.shutdown)
        if address:
            _join(address)
        else:
            _start_private(stack, folder, cpus or count_cores())
        yield


def _start_private(stack: ExitStack, folder: str, cpus: int) -> None:
    # Ray has no public way to stay on loopback. It reads this switch once, at import, and each of
    # its processes reads it from the environment.
    stack.enter_context(patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"))
    stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
    # Even with no dashboard, its process would start and probe cloud metadata addresses.
    with patch("ray._private.node.Node.start_api_server"):
        ray.init(
            "local",
            num_cpus=cpus,
            include_dashboard=False,
            object_store_memory=_OBJECT_STORE_BYTES,
            logging_level=logging.ERROR,
            log_to_driver=False,
            _temp_dir=folder,
        )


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
