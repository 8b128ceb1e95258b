"""From training a classifier to its certified accuracy. It needs torch and onnx."""

# %% Noisy 8 by 8 images of a horizontal bar, a vertical bar or a diagonal.
import numpy as np
import torch

import nnprove

rng = np.random.default_rng(0)
labels = rng.integers(3, size=1200)
images = rng.uniform(0, 0.4, (1200, 1, 8, 8)).astype(np.float32)
for image, label, place in zip(
    images[:, 0], labels, rng.integers(8, size=1200), strict=True
):
    along = np.arange(8)
    image[[(place, along), (along, place), (along, (along + place) % 8)][label]] += 0.6

# %% Train on the first thousand.
torch.manual_seed(0)
nn = torch.nn
model = nn.Sequential(
    nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(4 * 6 * 6, 3)
)
optimiser = torch.optim.Adam(model.parameters(), 0.01, weight_decay=0.002)
x, y = torch.from_numpy(images[:1000]), torch.from_numpy(labels[:1000])
for _ in range(300):
    optimiser.zero_grad()
    nn.functional.cross_entropy(model(x), y).backward()
    optimiser.step()

# %% How many of the rest keep their class under every change of up to 0.05 in each pixel?
report = nnprove.accuracy(
    model, images[1000:], labels[1000:], 0.05, clip=(0, 1), timeout=10
)
print(report)

# %% How far is the first of them from the nearest image of another class?
print(nnprove.radius(model, images[1000:1001], clip=(0, 1), timeout=30))
