# Theta form, as in Andrew Ng's course: one row per neuron, with the bias first.
# From s units to t units, Theta is t x (s + 1). The input is layer 1.
name: A 3-3-1 network in Theta form
activation: sigmoid          # up here, it holds for every layer
layers:
  - theta:                   # bias, then the weights of x1, x2 and x3
      - [0.1, 0.3, -0.5, 0.2]
      - [-0.2, 0.4, 0.1, -0.6]
      - [0.3, -0.7, 0.8, 0.5]
  - theta: [-0.4, 0.9, -0.3, 0.6]   # one neuron may give its row flat
example:
  input: [1, 0.5, -1]        # without the bias unit x0, which is added for you
  target: [1]
