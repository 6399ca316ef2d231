"""A tanh network's example input through its YAML file: numpy_yaml.py NETWORK"""

import sys
from pathlib import Path

import numpy as np
import yaml

network = yaml.load(Path(sys.argv[1]).read_bytes(), yaml.CSafeLoader)
a = np.array(network["example"]["input"])
for layer in network["layers"]:
    z = np.array(layer["weights"]) @ a + layer["biases"]
    a = np.tanh(z)
    print(z, a)
