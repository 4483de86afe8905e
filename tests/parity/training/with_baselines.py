"""Stable-Baselines3: each algorithm learns, saves, loads and goes on."""

from functools import partial

import numpy as np
import stable_baselines3 as sb3


def learn(algorithm, task, **options):
    model = algorithm("MlpPolicy", task, seed=0, policy_kwargs={"net_arch": [8]}, **options)
    model.learn(32).save("agent")
    model = algorithm.load("agent", model.get_env()).learn(16)
    seen = np.full(model.observation_space.shape, 0.1, "float32")
    return model.policy.state_dict(), model.predict(seen, deterministic=True)[0]


ROLLOUTS = {"n_steps": 16, "batch_size": 8, "n_epochs": 2}
REPLAY = {"learning_starts": 24, "batch_size": 8, "buffer_size": 100}
CASES = {
    "ppo": partial(learn, sb3.PPO, "CartPole-v1", **ROLLOUTS),
    "ppo_sde": partial(learn, sb3.PPO, "Pendulum-v1", use_sde=True, **ROLLOUTS),
    "a2c": partial(learn, sb3.A2C, "CartPole-v1"),
    "dqn": partial(learn, sb3.DQN, "CartPole-v1", target_update_interval=8, **REPLAY),
    "sac": partial(learn, sb3.SAC, "Pendulum-v1", **REPLAY),
    "td3": partial(learn, sb3.TD3, "Pendulum-v1", **REPLAY),
}
