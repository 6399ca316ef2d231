"""Reading and writing. Layouts and conventions end here: a layer leaves one row per neuron."""
