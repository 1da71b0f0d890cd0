# Does evolution earn its place? Four methods of search, with the same kernel, splits and work.
task:
  data: data/concrete.csv
  target: compressive_strength
budget:
  work: 10
seeds: [0, 1, 2]
compare:
  random: {search.method: random}
  ga: {search.method: ga}
  anneal: {search.method: anneal}
  grow_prune: {search.method: grow_prune}
