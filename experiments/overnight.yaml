# Start this in the evening:   neuroevo run experiments/overnight.yaml --out results/night
# Look in on it at any time:   neuroevo status results/night
# If anything stopped it:      neuroevo resume results/night
task:
  data: data/concrete.csv
  target: compressive_strength
  refit: true          # once it has been scored, the model learns from the test rows too
budget:
  time: 8h
