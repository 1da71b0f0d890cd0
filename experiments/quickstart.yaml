# Predict the strength of concrete from its recipe and its age. The data's credit is in data/README.md.
task:
  data: data/concrete.csv
  target: compressive_strength
