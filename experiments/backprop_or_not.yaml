# What do evolution and backpropagation each bring?
task:
  data: data/concrete.csv
  target: compressive_strength
  validation: 0.2              # the same validation rows for all four
budget:
  work: 10
seeds: [0, 1, 2]
compare:
  both: {}
  backpropagation alone:       # networks are drawn at random, then trained
    search: {method: random}
  evolution alone:             # weights are found by mutation, crossover and CMA-ES
    search: {backprop: false}
  random guessing:             # networks and their weights are drawn at random
    search: {method: random, backprop: false, without: [cma]}
