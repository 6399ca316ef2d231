import pytest

HOSTILE = r"""
name: '<script>alert(1)</script> $x_1$ \input{missing} *b* [l](u) 猫 Ü & # % ~ ^ -- `c`'
inputs: ['a|b $5', '\end{document}']
outputs: ['<img src=x>', '$\frac{$', 'Привет']
input_scaling: {subtract: [1, 2], divide: [2, 0.123456789]}
output_scaling: {multiply: 10}
layers:
  - {activation: gelu_tanh, weights: [[0.123456789, -3e-7], [1, 2]], biases: [1, -2]}
  - {activation: log_softmax, weights: [[1, -2], [1, 2], [0, 3]]}
example: {input: [1.5, 2.1], target: [1, 0, 0], lr: 0.1}
"""
COMMANDS = {
    "forward": ["forward"],
    "vectorized": ["forward", "--vectorized", "--notation", "theta"],
    "explain": ["explain", "--neuron", "1", "--notation", "layerwise"],
    "shapes": ["shapes"],
    "backward": ["backward", "--lr", "0.5"],
    "worksheet": ["backward", "--lr", "0.5", "--blank"],
}


@pytest.fixture
def hostile(folder):
    """A network whose names would act in every format, if they were let."""
    (folder / "hostile.yaml").write_text(HOSTILE, encoding="utf-8")
    return "hostile.yaml"


@pytest.fixture(params=COMMANDS.values(), ids=COMMANDS)
def command(request):
    return request.param
