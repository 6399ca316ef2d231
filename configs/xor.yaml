# XOR, with the weights of Goodfellow, Bengio and Courville, Deep Learning, section 6.1.
# The book multiplies x by W, so its matrices have one row per input. The key for that
# layout is `kernel`; `weights` would mean one row per neuron.
name: XOR
layers:
  - activation: relu
    kernel:
      - [1, 1]
      - [1, 1]
    biases: [0, -1]
  - activation: linear
    kernel:
      - [1]
      - [-2]
    biases: 0
example:
  input: [1, 0]
  target: [1]
