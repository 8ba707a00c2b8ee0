"""Recover a particle's track from noisy positions, knowing how fast it can move and accelerate."""

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np

import cvxreg as cr

rng = np.random.default_rng(0)
times = np.sort(rng.uniform(0, 10, 60))
seen = np.sin(times) + 0.25 * rng.standard_normal(60)

free = cr.smoothing_spline(times, seen, lam=0.01)
speed, acceleration = (cr.operators.derivative(free.nodes, order) @ free.w for order in (1, 2))
bounded = free.subject_to(speed <= 1.1, speed >= -1.1, acceleration <= 1.1, acceleration >= -1.1)

figure, (top, bottom) = plt.subplots(2, figsize=(9, 5), sharex=True, layout="constrained")
top.plot(times, seen, "k.")
for name, model in (("spline", free), ("with bounds", bounded)):
    track = model.solve()
    top.plot(times, track.w, label=name)
    bottom.plot(times[1:-1], acceleration.value)
    print(f"{name}: error {cp.norm2(free.w - np.sin(times)).value:.2f}")
top.set(ylabel="position")
top.legend()
bottom.set(xlabel="time", ylabel="acceleration")
figure.savefig("particle_track.png")
