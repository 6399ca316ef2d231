"""A student who works small networks number by number, and makes one mistake on request.

Plain Python, sharing no code with nncli, so that `check` is tried on work it did not make.
"""

import math
import struct
from dataclasses import dataclass
from decimal import ROUND_DOWN, ROUND_HALF_UP, Decimal


def logistic(z):
    return 1 / (1 + math.exp(min(-z, 700)))


def activate(name, zs):
    if name == "softmax":
        powers = [math.exp(z - max(zs)) for z in zs]
        return [power / sum(powers) for power in powers]
    if name.startswith("leaky_relu"):
        return [z if z > 0 else float(name[11:-1]) * z for z in zs]
    simple = {"sigmoid": logistic, "tanh": math.tanh, "relu": lambda z: max(z, 0.0)}
    return [simple.get(name, float)(z) for z in zs]


def derivative(name, z, a):
    if name.startswith("leaky_relu"):
        return 1 if z > 0 else float(name[11:-1])
    return {"sigmoid": a * (1 - a), "tanh": 1 - a * a, "relu": float(z > 0), "linear": 1}[name]


def shorten(value, digits, truncates=False):
    unit = Decimal(1).scaleb(-digits)
    return Decimal(f"{value:.13f}").quantize(unit, ROUND_DOWN if truncates else ROUND_HALF_UP)


@dataclass
class Student:
    digits: int
    style: str  # exact, float32, rounds, truncates, or rounds_products
    mistake: str = ""
    layers: tuple = ()  # where it is made
    detail: object = None

    def keep(self, value):
        """What is left of a result once it is written down or stored."""
        if self.mistake == "precision":
            return self.narrow(value)
        if self.style == "float32":
            return struct.unpack("f", struct.pack("f", value))[0]
        if self.style == "exact":
            return value
        return float(shorten(value, self.digits, self.style == "truncates"))

    def narrow(self, value):
        if self.mistake != "precision":
            return value
        if self.detail == "float16":
            return struct.unpack("e", struct.pack("e", value))[0]
        return round(value * 2**self.detail) / 2**self.detail

    def product(self, left, right):
        inner = self.style in ("rounds_products", "float32") and self.mistake != "precision"
        return self.keep(left * right) if inner else left * right

    def errs(self, mistake, layer=None):
        return self.mistake == mistake and (layer is None or layer in self.layers)

    def write(self, value):
        if isinstance(value, list):
            return [self.write(item) for item in value]
        if isinstance(value, dict):
            return {key: self.write(item) for key, item in value.items()}
        return f"{shorten(value, self.digits, self.style == 'truncates'):f}"

    def forward(self, network, a):
        if "input_scaling" in network and not self.errs("missing-input-scaling"):
            scaling = network["input_scaling"]
            a = [self.keep((x - scaling["subtract"]) / scaling["divide"]) for x in a]
        a = [self.narrow(x) for x in a]
        feeds, layers = [], []
        for index, layer in enumerate(network["layers"]):
            feeds.append(a)
            z = [self.weighted_sum(layer, index, j, a) for j in range(len(layer["biases"]))]
            name = layer["activation"]
            if self.errs("wrong-activation", index) and self.detail == "twice":
                a = activate(name, activate(name, z))
            else:
                a = activate(self.detail if self.errs("wrong-activation", index) else name, z)
            a = [self.keep(value) for value in a]
            layers.append({"z": z, "a": a})
        if "output_scaling" in network and not self.errs("missing-output-scaling"):
            scaling = network["output_scaling"]
            a = [self.keep(value * scaling["multiply"] + scaling["add"]) for value in a]
        return feeds, {"layers": layers, "output": a}

    def weighted_sum(self, layer, index, j, a):
        weights, bias = layer["weights"], layer["biases"][j]
        row = weights[j]
        if self.errs("transposed-weights", index):
            row = [weights[k][j] for k in range(len(a))]
        if self.errs("memory-order", index):
            flat = [w for line in weights for w in line]
            row = [flat[k * len(weights) + j] for k in range(len(a))]
        terms = [self.product(self.narrow(w), x) for w, x in zip(row, a, strict=True)]
        if self.errs("term-slip", index) and self.detail[0] == j:
            terms[self.detail[1]] *= self.detail[2]
        bias *= (
            0 if self.errs("missing-bias", index) else -1 if self.errs("bias-sign", index) else 1
        )
        return self.keep(sum(terms) + self.narrow(bias))

    def cost(self, outputs, targets):
        squares = sum(self.product(a - y, a - y) for a, y in zip(outputs, targets, strict=True))
        return self.keep(squares * self.cost_factor(len(targets)))

    def cost_factor(self, outputs):
        if self.errs("cost-convention"):
            return 1 if self.detail == "sse" else 1 / outputs
        return 0.5

    def backward(self, network, inputs, targets, lr):
        """With half the sum of squared errors, and no scaling."""
        feeds, work = self.forward(network, inputs)
        work["cost"] = self.cost(work["output"], targets)
        factor = 2 * self.cost_factor(len(targets))
        errors = [factor * (a - y) for a, y in zip(work["output"], targets, strict=True)]
        updated = []
        for index in reversed(range(len(feeds))):
            layer, values = network["layers"][index], work["layers"][index]
            name = layer["activation"]
            slopes = [
                derivative(name, *pair) for pair in zip(values["z"], values["a"], strict=True)
            ]
            if self.errs("missing-derivative", index):
                slopes = [1] * len(slopes)
            if self.errs("derivative-at-a", index):
                slopes = [derivative(name, a, activate(name, [a])[0]) for a in values["a"]]
            delta = [self.keep(e * self.product(s, 1)) for e, s in zip(errors, slopes, strict=True)]
            gradients = [[self.keep(d * x) for x in feeds[index]] for d in delta]
            step = -lr if self.errs("update-sign") else lr
            weights = [
                [self.keep(w - step * g) for w, g in zip(*rows, strict=True)]
                for rows in zip(layer["weights"], gradients, strict=True)
            ]
            step *= not self.errs("frozen-biases")
            biases = [self.keep(b - step * d) for b, d in zip(layer["biases"], delta, strict=True)]
            values |= {"delta": delta, "d_weights": gradients}
            values |= {"new_weights": weights, "new_biases": biases}
            updated.insert(0, {"activation": name, "weights": weights, "biases": biases})
            through = weights if self.errs("updated-weights") else layer["weights"]
            errors = [
                sum(self.product(row[k], d) for row, d in zip(through, delta, strict=True))
                for k in range(len(feeds[index]))
            ]
        after = self.forward({"layers": updated}, inputs)[1]
        work["new_cost"] = self.cost(after["output"], targets)
        return work
