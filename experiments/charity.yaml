# Whom should a charity mail? The logs are SIMULATED, by charity.py.
task:
  kind: targeting
  data: data/charity_gifts.csv.gz
  mailings: data/charity_mailings.csv.gz        # optional
  attributes: data/charity_supporters.csv.gz    # optional
  id: donor
  date: date
  amount: amount
  window: 3 months
  cost: 2.0
  margin: 0.9
  control: 0.05   # held back at random, so that the next campaign can measure what the letters add
