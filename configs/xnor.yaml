# XNOR from three logic gates, with the weights of Andrew Ng's Machine Learning course.
# In Theta form each row is one neuron: its bias, then a weight for each input.
name: XNOR
activation: sigmoid
layers:
  - theta:
      - [-30, 20, 20]    # x1 AND x2
      - [10, -20, -20]   # (NOT x1) AND (NOT x2)
  - theta:
      - [-10, 20, 20]    # one OR the other
example:
  input: [0, 1]
  target: [0]
