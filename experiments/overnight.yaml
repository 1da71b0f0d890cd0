# Start this in the evening:   neuroevo run experiments/overnight.yaml --out results/night
# Look in on it at any time:   neuroevo status results/night
# If anything stopped it:      neuroevo resume results/night
#
# A power plant's hourly output, from the weather. The table has fine local structure, which only large networks that
# train for long can learn, so hours gain what seconds cannot. docs/benchmarks.md has the figures.
task:
  data: data/power_plant.csv.gz
  target: PE
  refit: true          # once it has been scored, the model learns from the test rows too
budget:
  time: 8h
