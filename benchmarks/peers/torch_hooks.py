"""Every z and a of the default example, through PyTorch's forward hooks."""

import torch

model = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.Sigmoid())
model[0].weight.data = torch.tensor([[0.1, 0.2, 0.3], [0.4, 0.5, 0.6]])
model[0].bias.data = torch.tensor([0.5, -0.5])
for module in model:
    module.register_forward_hook(lambda module, inputs, output: print(module, output))
with torch.no_grad():
    model(torch.tensor([1.0, 2.0, 3.0]))
