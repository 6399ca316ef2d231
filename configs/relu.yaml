# ReLU(z) = max(0, z): a neuron whose z is not above 0 is off.
# Switch the first one off with: nncli forward --input 0,1,0
name: Two ReLU neurons
inputs: [red, green, blue]   # names show in `explain`, and pick a table's columns
layers:
  - activation: relu
    weights:                 # one row per neuron, one column per input
      - [0.5, -0.2, 0.1]
      - [0.8, 0.4, -0.6]
    biases: [0.1, -0.3]
example:
  input: [0.2, 0.7, 0.1]
  target: [1, 0]
