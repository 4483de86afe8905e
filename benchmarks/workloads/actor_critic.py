"""Actor-critic on CartPole: a rollout of one state at a time, and one update."""

import harness
import torch
import torch.nn.functional as F
from cartpole import CartPole
from torch import nn
from torch.distributions import Categorical

# A rollout has a fixed length, so that a step's work does not grow as the policy learns.
SIZES = {"hidden": range(32, 161), "horizon": range(30, 81)}


class Policy(nn.Module):
    def __init__(self, hidden):
        super().__init__()
        self.body = nn.Linear(4, hidden)
        self.actor, self.critic = nn.Linear(hidden, 2), nn.Linear(hidden, 1)

    def forward(self, state):
        features = F.relu(self.body(state))
        return F.softmax(self.actor(features), dim=-1), self.critic(features)


if __name__ == "__main__":
    options = harness.options(**SIZES)
    environment, policy = CartPole(options.seed), Policy(options.hidden)
    optimizer = torch.optim.Adam(policy.parameters(), lr=1e-3)
    dtype = torch.get_default_dtype()

    def step():
        choices, outcomes = [], []
        for _ in range(options.horizon):
            probabilities, value = policy(torch.from_numpy(environment.state).to(dtype))
            distribution = Categorical(probabilities)
            action = distribution.sample()
            choices.append((distribution.log_prob(action), value))
            outcomes.append(environment.step(action.item()))

        future, returns = 0.0, []
        for reward, done in reversed(outcomes):
            future = reward + 0.99 * future * (not done)
            returns.append(future)
        returns = torch.tensor(returns[::-1])
        returns = (returns - returns.mean()) / (returns.std() + 1e-7)

        actor_losses, critic_losses = [], []
        for (log_probability, value), target in zip(choices, returns):
            actor_losses.append(-log_probability * (target - value.item()))
            critic_losses.append(F.smooth_l1_loss(value, target.unsqueeze(0)))
        loss = torch.stack(actor_losses).sum() + torch.stack(critic_losses).sum()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    harness.measure(step, options)
