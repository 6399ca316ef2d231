"""Accuracy over a CSV file of pixels, with pandas and onnxruntime.

usage: predict_pandas.py NETWORK.onnx DATA.csv LABEL_COLUMN [INPUT_SCALE]
"""

import sys

import numpy as np
import onnxruntime
import pandas as pd


def main(network: str, data: str, label_column: str, input_scale: str = "1") -> None:
    table = pd.read_csv(data)
    labels = table.pop(label_column).to_numpy()
    inputs = table.to_numpy(np.float32)
    if float(input_scale) != 1:
        inputs = inputs * np.float32(input_scale)
    session = onnxruntime.InferenceSession(network)
    outputs = session.run(None, {session.get_inputs()[0].name: inputs})[0]
    print(f"accuracy {(outputs.argmax(axis=1) == labels).mean():.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
