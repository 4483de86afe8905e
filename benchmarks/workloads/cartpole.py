"""A pole on a cart, for the programs that learn to balance it."""

import math

import numpy as np

GRAVITY, TOTAL_MASS, POLE_MASS, HALF_LENGTH, PUSH, TICK = 9.8, 1.1, 0.1, 0.5, 10.0, 0.02


class CartPole:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.reset()

    def reset(self):
        self.state, self.age = self.random.uniform(-0.05, 0.05, 4), 0

    def step(self, action):
        """Push left or right. Return the reward, and whether the episode ended and began anew."""
        _, speed, angle, spin = self.state.tolist()
        sin, cos = math.sin(angle), math.cos(angle)
        push = ((PUSH if action else -PUSH) + POLE_MASS * HALF_LENGTH * spin**2 * sin) / TOTAL_MASS
        inertia = HALF_LENGTH * (4 / 3 - POLE_MASS * cos**2 / TOTAL_MASS)
        turning = (GRAVITY * sin - cos * push) / inertia
        moving = push - POLE_MASS * HALF_LENGTH * turning * cos / TOTAL_MASS
        self.state = self.state + TICK * np.array([speed, moving, spin, turning])
        self.age += 1
        done = bool(abs(self.state[0]) > 2.4 or abs(self.state[2]) > 0.21 or self.age == 500)
        if done:
            self.reset()
        return 1.0, done
