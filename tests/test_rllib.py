"""RLlib with real Ray. `make test` runs these in a network namespace that has only loopback."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import threading
import time

import gymnasium
import numpy as np
import psutil
import pytest
import ray
import torch
from gymnasium.spaces import Discrete
from ray.rllib.algorithms import APPOConfig, DQNConfig, IMPALAConfig, SACConfig
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.connectors.env_to_module import MeanStdFilter
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from sb3_contrib import MaskablePPO
from stable_baselines3.common.buffers import RolloutBuffer

import jssp
import rllib_jssp
import sb3_jssp
from jssp.training.run import Run
from jssp.training.settings import Settings
from reference_jssp import a2c, ppo
from rllib_jssp import training
from tests.shops import JSSP
from tests.test_envs import DEFAULT, IDS
from tests.test_interruptions import assert_gone, wait_for
from tests.test_reference import close

pytestmark = pytest.mark.ray
TINY = {"sizes": [(5, 4)], "progress": False, "n_envs": 8, "n_steps": 16}


@pytest.fixture(scope="class")
def private_ray():
    with rllib_jssp.connect(cpus=2):
        yield


@pytest.mark.usefixtures("private_ray")
class TestInTheCallersRay:
    def learn_once(self, algo, env, monkeypatch):
        """Return RLlib's learner after one step, its batch, and a run with the weights before."""
        settings = {"algo": algo, "env": env, "n_epochs": 1, "batch_size": 128, "clip_range": 0.02}
        run = Run("rllib", TINY | settings)
        algorithm = training.build_algorithm(run, workers=0)
        training._push(run, algorithm)
        fragments = algorithm.sample_fragments()
        with torch.no_grad():  # as if in a later epoch, so that ratios leave the clip range
            run.network.actor.weight.add_(0.2 * torch.randn_like(run.network.actor.weight))
        training._push(run, algorithm)
        batches, update = [], algorithm.learner_group.update
        monkeypatch.setattr(
            algorithm.learner_group,
            "update",
            lambda batch, **rest: (
                batches.append(batch[DEFAULT_MODULE_ID].copy()) or update(batch=batch, **rest)
            ),
        )
        algorithm.learn_from(fragments)
        names = (
            Columns.OBS,
            Columns.ACTIONS,
            Columns.ACTION_LOGP,
            Columns.ADVANTAGES,
            Columns.VALUE_TARGETS,
        )
        return algorithm, ppo.Batch(*(torch.tensor(batches[0][name]) for name in names)), run

    @pytest.mark.parametrize("env", ["default", "textbook"])
    @pytest.mark.parametrize("algo", ["ppo", "a2c"])
    def test_losses_and_gradients_match_the_reference(self, algo, env, monkeypatch):
        algorithm, batch, run = self.learn_once(algo, env, monkeypatch)
        if algo == "ppo":
            # By design: RLlib standardises advantages by the population's deviation, and the
            # reference, like SB3, by the sample's. That scales the policy loss by a constant.
            terms, size = ppo.loss(run.network, batch, 0.02), len(batch.actions)
            assert not torch.isclose(terms.policy_loss, ppo.loss(run.network, batch, 9).policy_loss)
            terms = terms._replace(policy_loss=terms.policy_loss * (size / (size - 1)) ** 0.5)
        else:
            raw = batch.returns - run.network(batch.observations)[1].detach()
            terms = a2c.loss(run.network, batch._replace(advantages=raw))
        ppo.descend(run, terms)

        logged = algorithm.metrics.compile()["learners"][DEFAULT_MODULE_ID]
        close(
            [float(logged[name]) for name in ("policy_loss", "vf_loss", "entropy")],
            [term.item() for term in terms],
        )
        theirs = algorithm.learner_group._learner.module[DEFAULT_MODULE_ID].network
        for ours, other in zip(run.network.parameters(), theirs.parameters(), strict=True):
            close(ours.grad, other.grad)
            close(ours, other)

    def test_a_runner_judges_its_steps_as_maskable_ppo_would(self):
        run = Run("rllib", TINY | {"gamma": 0.9, "gae_lambda": 0.7})
        runner, rng = training.build_algorithm(run, workers=0).env_runner, np.random.default_rng(0)
        buffer = RolloutBuffer(30, *[Discrete(2)] * 2, gamma=0.9, gae_lambda=0.7, n_envs=4)
        buffer.rewards[:], buffer.values[:] = rng.normal(size=(2, 30, 4))
        dones, final_values = rng.random((30, 4)) < 0.2, rng.normal(size=4).astype(np.float32)
        buffer.episode_starts[1:] = dones[:-1]
        buffer.compute_returns_and_advantage(torch.tensor(final_values), dones[-1])
        choices = np.zeros((30, 4, 2)), np.zeros((30, 4), int)
        columns = runner._columns(final_values, *choices, buffer.values, buffer.rewards, dones)
        close(columns[Columns.ADVANTAGES], buffer.advantages.flatten())
        close(columns[Columns.VALUE_TARGETS], buffer.returns.flatten())

    def test_a_runner_counts_what_follows_a_truncation(self):
        settings = {
            "env": "live",
            "sizes": [(30, 4)],
            "n_steps": 100,
            "gamma": 0.5,
            "gae_lambda": 0,
        }
        algorithm = training.build_algorithm(Run("rllib", TINY | settings), workers=0)
        torch.nn.init.constant_(algorithm.get_module().network.critic.bias, 100)
        (fragment,) = algorithm.sample_fragments()
        unfollowed = (fragment.columns[Columns.VALUE_TARGETS] < 25).sum()  # the few that do end
        assert unfollowed < fragment.ended.episodes / 2

    def test_workers_train_in_the_live_env(self):
        settings = TINY | {"env": "live", "sizes": [(30, 4)], "total_timesteps": 256, "noise": 0.2}
        policy = rllib_jssp.to_policy(rllib_jssp.train(workers=1, **settings))
        assert jssp.simulate(jssp.Scenario.standard(jobs=30), policy).value > 0

    def test_a_shuffled_batch_keeps_each_observation_with_its_action(self):
        run = Run("rllib", TINY)
        algorithm = training.build_algorithm(run, workers=0)
        network, fragments = algorithm.get_module().network, algorithm.sample_fragments() * 2
        columns = rllib_jssp.runner.assemble(
            fragments, network.formulation.shape, np.random.default_rng(0)
        )
        logits, _ = network(torch.tensor(columns[Columns.OBS]))
        close(logits, torch.tensor(columns[Columns.ACTION_DIST_INPUTS]))

    def test_the_same_weights_choose_the_same_actions_everywhere(self):
        algorithm = rllib_jssp.train(total_timesteps=1000, workers=0, **TINY)
        assert ray.is_initialized()
        policy, shop = rllib_jssp.to_policy(algorithm), jssp.generate(12, 7, seed=0)
        env = gymnasium.make(DEFAULT, instances=[shop])
        model = MaskablePPO(sb3_jssp.JobShopPolicy, env)
        model.policy.network.load_state_dict(policy.network.state_dict())
        observation, _ = env.reset()
        while not env.is_done():
            out = algorithm.get_module().forward_inference({"obs": torch.tensor(observation[None])})
            action = out[Columns.ACTION_DIST_INPUTS].argmax().item()
            assert action == model.predict(observation, deterministic=True)[0]
            observation, *_ = env.step(action)
        assert env.get_schedule() == jssp.solve(shop, "policy", policy=policy).schedule

    @pytest.mark.parametrize("env_id", IDS)
    def test_the_module_works_in_a_users_own_config(self, env_id):
        config = (
            PPOConfig()
            .environment(env_id, env_config={"sizes": [(4, 4)]})
            .env_runners(num_env_runners=0, num_envs_per_env_runner=2)
            .rl_module(rl_module_spec=RLModuleSpec(rllib_jssp.JobShopModule))
            .training(train_batch_size_per_learner=128, minibatch_size=64, num_epochs=1)
        )
        algorithm = config.build_algo()
        assert algorithm.train()["env_runners"]["episode_return_mean"] <= 0
        assert jssp.solve(jssp.generate(4, 4), "policy", policy=rllib_jssp.to_policy(algorithm))

    @pytest.mark.parametrize(("config_class", "runners"), [(APPOConfig, 1), (IMPALAConfig, 0)])
    def test_the_module_serves_the_asynchronous_algorithms(self, config_class, runners):
        config = (
            config_class()
            .environment(DEFAULT, env_config={"sizes": [(4, 4)]})
            .env_runners(num_env_runners=runners, rollout_fragment_length=32)
            .rl_module(rl_module_spec=RLModuleSpec(rllib_jssp.JobShopModule))
            .training(train_batch_size_per_learner=64, broadcast_interval=1)
            .reporting(min_time_s_per_iteration=0.2)
        )
        algorithm = config.build_algo()
        first = algorithm.get_module().network.actor.weight.clone()
        for _ in range(100):
            algorithm.train()
            if not torch.equal(first, rllib_jssp.to_policy(algorithm).network.actor.weight):
                break
        policy = rllib_jssp.to_policy(algorithm)
        algorithm.stop()
        assert not torch.equal(first, policy.network.actor.weight)
        with pytest.raises(jssp.InputError, match=r"before algorithm\.stop"):
            rllib_jssp.to_policy(algorithm)

    @pytest.mark.parametrize("config_class", [DQNConfig, SACConfig])
    def test_the_module_says_which_algorithms_it_cannot_serve(self, config_class):
        spec = RLModuleSpec(rllib_jssp.JobShopModule)
        with pytest.raises(jssp.InputError, match="cannot serve DQN, SAC"):
            config_class().environment(DEFAULT).rl_module(rl_module_spec=spec).build_algo()

    def test_a_module_that_learned_behind_a_normaliser_makes_no_policy(self):
        config = (
            PPOConfig()
            .environment(DEFAULT, env_config={"sizes": [(6, 3)]})
            .env_runners(num_env_runners=0, env_to_module_connector=lambda *_: MeanStdFilter())
            .rl_module(rl_module_spec=RLModuleSpec(rllib_jssp.JobShopModule))
            .training(train_batch_size_per_learner=64, minibatch_size=64, num_epochs=1)
        )
        algorithm = config.build_algo()
        algorithm.train()
        with pytest.raises(jssp.InputError, match="altered observations"):
            rllib_jssp.to_policy(algorithm)

    def test_a2c_runs_with_the_stock_runner_and_evaluation(self):
        config = rllib_jssp.JobShopA2CConfig().environment(IDS[1], env_config={"sizes": [(3, 3)]})
        config.env_runners(num_env_runners=0, num_envs_per_env_runner=2, env_runner_cls=None)
        config.training(train_batch_size_per_learner=64).evaluation(evaluation_interval=1)
        results = config.build_algo().train()
        assert np.isfinite(results["learners"][DEFAULT_MODULE_ID]["policy_loss"])
        assert results["evaluation"]["env_runners"]["episode_len_mean"] <= 12

    def test_ray_tune_runs_our_config(self, tmp_path):
        from ray import tune

        config = rllib_jssp.JobShopPPOConfig().environment(env_config={"sizes": [(4, 4)]})
        config.env_runners(num_env_runners=0, num_envs_per_env_runner=8)
        config.training(
            train_batch_size_per_learner=128, minibatch_size=64, lr=tune.grid_search([1e-3])
        )
        stop = tune.RunConfig(stop={"training_iteration": 2}, storage_path=tmp_path, verbose=0)
        (result,) = tune.Tuner(rllib_jssp.JobShopPPO, param_space=config, run_config=stop).fit()
        assert result.metrics["num_env_steps_sampled_lifetime"] == 256

    def test_a_remote_learner_trains_on_a_workers_play_of_the_users_shops(self):
        shop = jssp.generate(4, 4, seed=0)
        # One rollout, which PPO's workers would leave for the next update.
        settings = TINY | {"sizes": None, "instances": [shop], "total_timesteps": 128}
        before = Run("rllib", settings).network.actor.weight
        algorithm = rllib_jssp.train(workers=1, learners=1, **settings)
        assert algorithm.recipe["steps"] == 128
        assert not torch.equal(before, rllib_jssp.to_policy(algorithm).network.actor.weight)

    def test_a_worker_plays_shops_with_everything_for_an_objective(self):
        model = rllib_jssp.train(
            **TINY | {"kinds": "everything", "objective": "flow-time", "algo": "a2c"}, workers=1
        )
        assert rllib_jssp.to_policy(model).env_options["features"] == "wide"
        shop = jssp.generate(6, 4, "machine-groups", seed=0)
        assert jssp.solve(shop, rllib_jssp.to_policy(model)).makespan < 2 * shop.lower_bound

    def test_a_workers_refusal_is_the_commands_and_replaces_nothing(self, cli, tmp_path):
        row = " ".join(f"{machine} 1" for machine in range(100))
        (tmp_path / "huge.txt").write_text("\n".join(["2100 100", *[row] * 2100]))
        (tmp_path / "out").write_text("earlier")
        command = "train --backend rllib --workers 1 --instances huge.txt --seconds 0.01 --out out"
        result = cli(*command.split())
        assert result.exit_code == 2
        assert result.stderr.splitlines()[-1].startswith("jssp: 256 copies of a shop this large")
        assert (tmp_path / "out").read_text() == "earlier"

    def test_a_runners_errors_arrive_and_so_does_its_repeated_death(self, monkeypatch):
        monkeypatch.setattr("rllib_jssp.remote._MOST_LOSSES", 2)
        algorithm = training.build_algorithm(Run("rllib", TINY), workers=1)
        runners = algorithm.env_runner_group

        def fail_unsendably(_runner):
            raise KeyError("mine", threading.Lock())

        with pytest.raises(ZeroDivisionError) as caught:
            runners.ask(lambda _runner: 1 / 0)
        assert "in <lambda>" in str(caught.value.__cause__)
        with pytest.raises(RuntimeError, match=r"KeyError.*mine"):
            runners.ask(fail_unsendably)
        with pytest.raises(ChildProcessError, match="worker 1 was lost 2 times in a row"):
            for _ in range(600):
                algorithm.restore_env_runners(runners)
                runners.ask(lambda _runner: os._exit(1))
        algorithm.stop()

    def test_an_error_as_a_runner_starts_is_its_own(self):
        config = rllib_jssp.JobShopPPOConfig().environment(env_config={"reward": "none"})
        with pytest.raises(jssp.InputError, match=r"^reward is 'none'"):
            config.env_runners(num_env_runners=1).build_algo()

    def test_one_learners_error_does_not_wait_for_its_peer(self, monkeypatch):
        class Refusing(rllib_jssp.learners.PPOLearner):
            def compute_losses(self, **arguments):
                if torch.distributed.get_rank() == 1:
                    raise jssp.InputError("Not this batch.")
                return super().compute_losses(**arguments)

        monkeypatch.setattr(rllib_jssp.JobShopPPOConfig, "_learner", Refusing)
        with pytest.raises(jssp.InputError) as caught:
            rllib_jssp.train(total_timesteps=500, workers=0, learners=2, **TINY)
        assert (type(caught.value), str(caught.value)) == (jssp.InputError, "Not this batch.")

    def test_a_busy_cluster_is_not_waited_for(self, monkeypatch):
        monkeypatch.setattr("rllib_jssp.cluster._BUSY_SECONDS", 0.2)
        others = ray.util.placement_group([{"CPU": 2}])
        try:
            assert others.wait(30)
            while ray.available_resources().get("CPU"):
                time.sleep(0.05)
            with pytest.raises(jssp.InputError, match="need 1 of the cluster's 2 CPUs, and 0 are"):
                rllib_jssp.train(total_timesteps=500, workers=1, **TINY)
            unasked = rllib_jssp.train(total_timesteps=500, **TINY | {"n_envs": 32})
            assert unasked.recipe["workers"] == 0
            config = rllib_jssp.JobShopPPOConfig().fault_tolerance(env_runner_restore_timeout_s=0.2)
            with pytest.raises(TimeoutError, match="no room"):
                config.build_algo()
        finally:
            ray.util.remove_placement_group(others)

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ({"workers": 50}, "need 50 of the cluster's 2 CPUs"),
            ({"gpus_per_learner": 64}, "has 0 GPUs"),
            ({"address": "127.0.0.1:1"}, "already connected"),
        ],
    )
    def test_what_the_cluster_cannot_give_is_refused(self, options, message):
        with pytest.raises(jssp.InputError, match=message):
            rllib_jssp.train(total_timesteps=500, **TINY, **options)

    def test_the_learner_gets_the_gpu_that_is_named(self):
        second = Settings.resolve({"device": "cuda:1"})
        config = rllib_jssp.JobShopPPOConfig().with_settings(second, workers=0)
        assert config.local_gpu_idx == 1
        with pytest.raises(jssp.InputError, match="cannot be held to cuda:1"):
            config.learners(num_learners=1).with_settings(second, workers=0)


@pytest.fixture
def two_nodes(tmp_path, monkeypatch):
    from ray.cluster_utils import Cluster

    monkeypatch.chdir(tmp_path)  # or workers would import the package from the driver's folder
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    node = {"num_cpus": 1, "object_store_memory": 2**27}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    cluster.add_node(**node)
    yield cluster.address
    cluster.shutdown()


def test_two_nodes_sample_fresh_shops_and_survive_a_killed_runner(two_nodes, monkeypatch):
    seen, delivered, nodes, killed = [], [], set(), []
    sample = rllib_jssp.JobShopPPO.sample_fragments

    def watched(algorithm):
        group = algorithm.env_runner_group
        fragments = sample(algorithm)
        delivered.append([len(fragment.filled) for fragment in fragments])
        reports = group.foreach_env_runner(
            lambda runner: (
                ray.get_runtime_context().get_node_id(),
                os.getpid(),
                jssp.__file__,
                [shop.fingerprint for shop in runner.shops.episodes.simulator.instances],
            ),
            local_env_runner=False,
        )
        for node, _, package, shops in reports:
            assert "py_modules" in package  # sent with the job, not found on the node
            nodes.add(node)
            seen.extend(shops)
        if len(delivered) == 2:
            killed.append(reports[0][1])
            os.kill(killed[0], signal.SIGKILL)
        elif len(delivered) > 3 and len(fragments) == 2:
            signal.raise_signal(signal.SIGINT)  # both are back, so the test has seen enough
        elif killed:
            time.sleep(0.5)
        return fragments

    monkeypatch.setattr(rllib_jssp.JobShopPPO, "sample_fragments", watched)
    # An episode is shorter than a rollout, so each look finds new shops.
    settings = TINY | {"n_steps": 32, "seconds": 120}
    recipe = rllib_jssp.train(address=two_nodes, workers=2, **settings).recipe
    assert len(nodes) == 2
    assert len(set(seen)) == len(seen)
    assert [128] in delivered
    assert delivered[-1] == [128, 128]
    assert recipe["steps"] == sum(map(sum, delivered))
    assert not ray.is_initialized()


@pytest.mark.parametrize(
    ("ending", "processes"),
    [(signal.SIGINT, "--workers 1"), (signal.SIGTERM, "--workers 0 --learners 1")],
)
def test_the_default_start_is_private_and_gone_after_a_signal(tmp_path, ending, processes):
    command = [JSSP, *f"train --backend rllib --seconds 100 --sizes 5x5 {processes} --json".split()]
    temporary = tmp_path / ("too long for a socket" * 3)
    temporary.mkdir()
    # It must not join the cluster in RAY_ADDRESS.
    environment = os.environ | {"RAY_ADDRESS": "127.0.0.1:1", "TMPDIR": str(temporary)}
    driver = psutil.Popen(
        command, cwd=tmp_path, env=environment, start_new_session=True,
        stdout=subprocess.PIPE, stderr=subprocess.PIPE,
    )  # fmt: skip
    wait_for(driver, b"steps")
    family = [driver, *driver.children(recursive=True)]
    sockets = [connection for member in family for connection in member.net_connections()]
    commands = " ".join(word for member in family for word in member.cmdline())
    os.killpg(driver.pid, ending)  # as a terminal does
    for member in family if ending == signal.SIGTERM else ():  # and as Slurm does
        with contextlib.suppress(psutil.NoSuchProcess):
            member.terminate()
    output, _ = driver.communicate(timeout=60)

    assert sum(connection.status == "LISTEN" for connection in sockets) > 2
    assert {connection.laddr.ip for connection in sockets} <= {
        "127.0.0.1",
        "::ffff:127.0.0.1",
        "::1",
    }
    assert "dashboard.py" not in commands
    assert json.loads(output)["interrupted"]
    assert jssp.Policy.load(tmp_path / "policy.safetensors").recipe["backend"] == "rllib"
    assert_gone(family)


def test_an_address_where_no_ray_answers_gives_one_error(cli, monkeypatch):
    monkeypatch.setattr("rllib_jssp.cluster._CONNECT_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for address in ("127.0.0.1:1", f"127.0.0.1:{silent.getsockname()[1]}"):
            result = cli("train", "--backend", "rllib", "--address", address, "--steps", 100)
            assert (result.exit_code, f"No Ray cluster answers at {address}" in result.stderr) == (
                2,
                True,
            )
