"""The assertion and the callbacks. Those that need torch are skipped without it."""

import runpy

import numpy as np
import pytest
from networks import dense, hard, on_cube

import nnprove
from nnprove.testing import assert_holds
from nnprove.training import Safest


def test_the_assertion_prints_the_counterexample():
    adder = dense([[1], [1]])
    assert assert_holds(adder, on_cube(2, "(> Y_0 2)")).verdict == "unsat"
    with pytest.raises(
        AssertionError, match=r"x = array\(\[\[1\., 1\.\]\], dtype=float32\)"
    ):
        assert_holds(adder, on_cube(2, "(>= Y_0 2)"))
    with pytest.raises(AssertionError, match="vacuous"):
        assert_holds(adder, on_cube(2, "(>= X_0 2)"))
    with pytest.raises(AssertionError, match="timed-out"):
        assert_holds(*hard(), timeout=0.05)


def test_the_safest_checkpoint_is_kept(tmp_path):
    safest = Safest(on_cube(1, "(>= Y_0 1)"), tmp_path / "new" / "best.txt", every=10)
    for step, gain in [(4, 1.1), (12, 4), (16, 1.1), (20, 2), (32, 8)]:
        safest(
            step, dense([[gain]]), lambda path, step=step: path.write_text(str(step))
        )
    assert [step for step, _ in safest.history] == [12, 20, 32]
    assert safest.best[1].lower <= 0.5 <= safest.best[1].upper

    def crash(path):
        path.write_text("half")
        raise OSError

    with pytest.raises(OSError):
        safest(40, dense([[0.5]]), crash)
    assert [own.read_text() for own in safest.path.parent.iterdir()] == ["20"]


def test_a_torch_module_is_verified_in_inference_mode():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    nn = torch.nn
    module = nn.Sequential(
        nn.Linear(3, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.ReLU(), nn.Linear(8, 2)
    )
    module[2].eval()
    answer = nnprove.verify(module, center=torch.zeros(1, 3), epsilon=50)
    assert [own.training for own in module] == [True, True, False, True, True]
    scores = module.eval()(torch.from_numpy(answer.witness)).detach()
    assert np.allclose(scores, answer.output, atol=1e-4)
    with pytest.raises(nnprove.InputError, match="example"):
        nnprove.Network(module)


def test_the_example_goes_from_training_to_certified_accuracy(examples):
    pytest.importorskip("torch")
    report = runpy.run_path(str(examples / "certified_accuracy.py"))["report"]
    assert 0.5 < report.certified <= report.attacked <= report.clean


@pytest.mark.parametrize("name", ["PPO", "A2C", "DQN", "SAC", "TD3"])
def test_stable_baselines_keeps_a_model_that_has_the_stated_rate(name, tmp_path):
    sb3 = pytest.importorskip("stable_baselines3")
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    from nnprove.training import RateCallback

    is_discrete = name in ("PPO", "A2C", "DQN")
    plain = make_vec_env("CartPole-v1" if is_discrete else "Pendulum-v1", seed=0)
    env = VecNormalize(plain) if name == "A2C" else plain
    inputs = 4 if is_discrete else 3
    rule = "never: [0]" if is_discrete else "output_range: {0: [0, .inf]}"
    stated = f"input_area: {[[-0.5, 0.5]] * inputs}\n{rule}"
    callback = RateCallback(stated, tmp_path / "safest.zip", every=100, width=0.01)
    more = {"n_steps": 64} if name == "PPO" else {}
    algorithm = getattr(sb3, name)
    algorithm("MlpPolicy", env, seed=0, policy_kwargs={"net_arch": [8]}, **more).learn(
        300, callback
    )

    assert len(callback.safest.history) == 4
    states = np.random.default_rng(0).uniform(-0.5, 0.5, (4000, inputs))
    if name == "A2C":
        states = VecNormalize.load(
            tmp_path / "safest.zip.vecnormalize", plain
        ).normalize_obs(states)
    actions, _ = algorithm.load(tmp_path / "safest.zip").predict(
        states, deterministic=True
    )
    failing = np.mean(actions == 0 if is_discrete else actions < 0)
    best = callback.safest.best[1]
    assert best.lower - 0.03 <= failing <= best.upper + 0.03


def test_a_large_counterexample_is_printed_in_full():
    with pytest.raises(AssertionError, match="fails at") as caught:
        assert_holds(dense(np.ones((1001, 1))), on_cube(1001, "(>= Y_0 1)"))
    assert "..." not in str(caught.value)


def test_bad_options_are_refused_before_the_training(tmp_path):
    with pytest.raises(TypeError, match="timeuot"):
        Safest("p.yml", tmp_path / "best", timeuot=1)
    with pytest.raises(nnprove.InputError, match="folder"):
        Safest("p.yml", tmp_path)
