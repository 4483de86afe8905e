"""PPO on several CartPoles: a rollout, its advantages, and four epochs of minibatches."""

import harness
import numpy as np
import torch
from cartpole import CartPole
from torch import nn
from torch.distributions import Categorical

SIZES = {"hidden": range(32, 97), "environments": range(2, 9), "horizon": range(48, 129)}
DISCOUNT, SMOOTHING, CLIP = 0.99, 0.95, 0.2


def network(hidden, outputs):
    layers = nn.Linear(4, hidden), nn.Tanh(), nn.Linear(hidden, hidden), nn.Tanh()
    return nn.Sequential(*layers, nn.Linear(hidden, outputs))


def observe(environments):
    states = np.stack([environment.state for environment in environments])
    return torch.tensor(states, dtype=torch.get_default_dtype())


@torch.no_grad()
def collect(actor, critic, environments, horizon):
    shape = horizon, len(environments)
    states, actions = torch.zeros(*shape, 4), torch.zeros(shape, dtype=torch.long)
    log_probabilities, values, rewards, dones, advantages = (torch.zeros(shape) for _ in range(5))
    for t in range(horizon):
        states[t] = state = observe(environments)
        distribution = Categorical(logits=actor(state))
        actions[t] = action = distribution.sample()
        log_probabilities[t] = distribution.log_prob(action)
        values[t] = critic(state).flatten()
        reward, done = zip(*map(CartPole.step, environments, action.numpy()))
        rewards[t], dones[t] = torch.tensor(reward), torch.tensor(done)

    advantage, next_value = 0, critic(observe(environments)).flatten()
    for t in reversed(range(horizon)):
        alive = 1.0 - dones[t]
        surprise = rewards[t] + DISCOUNT * next_value * alive - values[t]
        advantages[t] = advantage = surprise + DISCOUNT * SMOOTHING * alive * advantage
        next_value = values[t]
    rollout = states, actions, log_probabilities, advantages, advantages + values
    return [part.flatten(0, 1) for part in rollout]


def clipped_loss(actor, critic, states, actions, old_log_probabilities, advantages, returns):
    distribution = Categorical(logits=actor(states))
    ratio = (distribution.log_prob(actions) - old_log_probabilities).exp()
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages).mean()
    value_loss = ((critic(states).squeeze(-1) - returns) ** 2).mean()
    return 0.5 * value_loss - gain - 0.01 * distribution.entropy().mean()


if __name__ == "__main__":
    options = harness.options(**SIZES)
    environments = [CartPole([options.seed, i]) for i in range(options.environments)]
    actor, critic = network(options.hidden, 2), network(options.hidden, 1)
    parameters = [*actor.parameters(), *critic.parameters()]
    optimizer = torch.optim.Adam(parameters, lr=2.5e-4, eps=1e-5)

    def step():
        rollout = collect(actor, critic, environments, options.horizon)
        for _ in range(4):
            for batch in torch.randperm(len(rollout[0])).chunk(4):
                loss = clipped_loss(actor, critic, *(part[batch] for part in rollout))
                optimizer.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(parameters, 0.5)
                optimizer.step()
        return loss.item()

    harness.measure(step, options)
