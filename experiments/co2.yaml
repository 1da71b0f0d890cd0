# Carbon dioxide at Mauna Loa, two years ahead. Five months have no value.
task: {kind: forecast, data: data/co2_monthly.csv, time: date, target: co2, horizon: 24}
