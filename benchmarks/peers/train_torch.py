"""Plain SGD on MNIST with PyTorch: ReLU layers, softmax and cross-entropy, in float32.

Batches are taken straight from tensors, which is several times faster than a DataLoader.
"""

from itertools import pairwise

import torch
from mnist_job import read_job
from torch import nn


def main() -> None:
    job, pixels, classes = read_job(__doc__)
    inputs, labels = torch.from_numpy(pixels), torch.from_numpy(classes)
    torch.manual_seed(0)
    layers: list[nn.Module] = []
    for before, size in pairwise([784, *job.hidden, 10]):
        layers += [nn.Linear(before, size), nn.ReLU()]
    model = nn.Sequential(*layers[:-1])
    optimizer = torch.optim.SGD(model.parameters(), lr=job.lr)

    for _ in range(job.epochs):
        total = 0.0
        for rows in torch.randperm(len(inputs)).split(job.batch_size):
            cost = nn.functional.cross_entropy(model(inputs[rows]), labels[rows])
            optimizer.zero_grad()
            cost.backward()
            optimizer.step()
            total += cost.item() * len(rows)
    print(f"cost {total / len(inputs):.4f}")


if __name__ == "__main__":
    main()
