"""Call runners and learners so that their errors arrive here, as if they ran in this process.

RLlib only logs a runner's error and restarts it, and hands back a learner's as a result.
"""

import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import ray
from ray import cloudpickle
from ray.exceptions import GetTimeoutError, RayActorError, RayTaskError
from ray.rllib.core.learner.training_data import TrainingData
from ray.rllib.env.env_runner_group import EnvRunnerGroup

_MOST_LOSSES = 3  # in a row; that is no accident, and a further replacement would die too
_STOP_SECONDS = 5


class RemoteTraceback(Exception):
    """Shows where in another process an error was raised."""


class _Failure(NamedTuple):
    error: Exception
    traceback: str


def _attempt(function: Callable[[Any], Any], actor: Any) -> Any:
    try:
        return function(actor)
    except Exception as error:
        try:
            sendable = cloudpickle.loads(cloudpickle.dumps(error))
        except Exception:
            sendable = RuntimeError(f"{type(error).__name__}: {error}")
        return _Failure(sendable, traceback.format_exc())


def _unwrap(answer: Any) -> Any:
    if isinstance(answer, _Failure):
        raise answer.error from RemoteTraceback(answer.traceback)
    return answer


@contextmanager
def own_errors() -> Iterator[None]:
    """Take Ray's wrapping off an actor's error. Its death becomes a `ChildProcessError`."""
    try:
        yield
    except (RayTaskError, RayActorError) as wrapped:
        error = wrapped.args[0] if getattr(wrapped, "actor_init_failed", False) else wrapped
        if isinstance(error, RayTaskError):
            raise error.cause from RemoteTraceback(str(error))
        raise ChildProcessError(f"a Ray process died: {_one_line(error)}") from error


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split()).rstrip(".")


class RunnerGroup(EnvRunnerGroup):
    """Replaces a runner that is killed, but not one that fails, nor the same one for ever."""

    def __init__(self, **options: Any) -> None:
        self._losses: Counter[int] = Counter()
        self._all_down_since: float | None = None
        super().__init__(**options)

    def add_workers(self, num_workers: int, validate: bool = False) -> None:
        super().add_workers(num_workers, validate=False)  # it would wait for ever, and only log
        if not validate:
            return
        seconds = self._remote_config.env_runner_restore_timeout_s
        runners = self._worker_manager.actors().values()
        checks = [runner.assert_healthy.remote() for runner in runners]
        try:
            with own_errors():
                ray.get(checks, timeout=seconds)
        except BaseException as error:
            self._worker_manager.clear()
            if isinstance(error, GetTimeoutError):
                raise TimeoutError(f"Ray found no room for the workers in {seconds:g} s") from None
            raise

    def stop(self) -> None:
        """RLlib would wait without limit for runners that are down to come back and be stopped."""
        try:
            self.foreach_env_runner(lambda runner: runner.stop(), timeout_seconds=_STOP_SECONDS)
        finally:
            self._worker_manager.clear()

    def ask(self, function: Callable[[Any], Any]) -> list[Any]:
        """Call `function` on each runner that is up, and return the answers that arrive."""
        config, manager = self._remote_config, self._worker_manager
        if not manager.num_actors():
            return [function(self.local_env_runner)]
        if not (asked := manager.healthy_actor_ids()):
            self._wait_for_replacements()
            return []
        self._all_down_since = None
        replies = manager.foreach_actor(
            partial(_attempt, function), timeout_seconds=config.sample_timeout_s
        )
        answers = {reply.actor_id: _unwrap(reply.get()) for reply in replies if reply.ok}
        deaths = {reply.actor_id: _one_line(reply.get()) for reply in replies if not reply.ok}
        for runner in asked:
            self._losses[runner] = 0 if runner in answers else self._losses[runner] + 1
            if self._losses[runner] >= _MOST_LOSSES:
                cause = deaths.get(runner, f"no answer in {config.sample_timeout_s:g} s")
                raise ChildProcessError(
                    f"worker {runner} was lost {_MOST_LOSSES} times in a row: {cause}"
                )
        return list(answers.values())

    def _wait_for_replacements(self) -> None:
        seconds = self._remote_config.env_runner_restore_timeout_s
        self._all_down_since = self._all_down_since or time.monotonic()
        if time.monotonic() - self._all_down_since > seconds:
            raise ChildProcessError(f"every worker died, and none was replaced in {seconds:g} s")
        time.sleep(0.1)


def ask_learners(group: Any, function: Callable[[Any], Any]) -> list[Any]:
    """Call `function` on each learner, and return the answers."""
    if group.is_local:
        return [reply.get() for reply in group.foreach_learner(function)]
    return _gather(group, [learner.apply.remote(function) for learner in group._workers])


def update_learners(group: Any, batch: Any, **options: Any) -> list[Any]:
    """Like `group.update`, which would wait half an hour for the peers of a learner that fails."""
    if group.is_local:
        return group.update(batch=batch, **options)
    shards = zip(group._workers, TrainingData(batch=batch).shard(len(group)), strict=True)
    calls = [learner.update.remote(training_data=shard, **options) for learner, shard in shards]
    return _gather(group, calls)


def _gather(group: Any, calls: list[Any]) -> list[Any]:
    with own_errors():
        try:
            return ray.get(calls)  # raises with the first that fails
        except ray.exceptions.RayError:
            for learner in group._workers:  # the others may be waiting for its gradients
                ray.kill(learner)
            raise
