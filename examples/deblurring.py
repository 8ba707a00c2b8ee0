"""Sharpen a blurred, noisy image, with lam at the corner of the L-curve."""

import matplotlib.pyplot as plt
import numpy as np

import cvxreg as cr

rows, columns = np.indices((32, 32))
image = 1.0 * (np.hypot(rows - 11, columns - 11) < 6) + 0.7 * ((rows > 20) & (columns % 8 < 4))
bell = np.exp(-0.5 * (np.arange(-5, 6) / 1.8) ** 2)
blur = cr.operators.convolution(np.outer(bell, bell) / bell.sum() ** 2, image.shape, "same")
seen = blur @ image.ravel() + 0.01 * np.random.default_rng(0).standard_normal(image.size)

chosen = cr.tikhonov(blur, seen, cr.operators.gradient(image.shape)).select("lcurve")
print(chosen)

figure, axes = plt.subplots(1, 4, figsize=(11, 3), layout="constrained")
for ax, title, pixels in zip(
    axes, ("truth", "seen", "restored"), (image, seen, chosen.solution.w), strict=False
):
    ax.imshow(pixels.reshape(image.shape), cmap="gray", vmin=0, vmax=1)
    ax.set(title=title, xticks=[], yticks=[])
chosen.plot(axes[3])
figure.savefig("deblurring.png")
