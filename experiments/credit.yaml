# Credit scoring. Accepting a bad risk costs 5, and refusing a good one costs 1.
task:
  data: data/german_credit.csv
  target: creditability
  costs:              # by the true class, then by the predicted one
    bad: {good: 5}
    good: {bad: 1}
