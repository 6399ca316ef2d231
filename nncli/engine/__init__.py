"""The arithmetic: numpy only, batched by rows, in its inputs' dtype. Reads and prints nothing."""

from typing import Any

import numpy as np

Array = np.ndarray[Any, np.dtype[Any]]
