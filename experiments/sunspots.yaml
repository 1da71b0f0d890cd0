# Next year's sunspots. The front shows which lags each network reads.
task: {kind: forecast, data: data/sunspots_yearly.csv, time: year, target: sunspots}
