"""How a forecast task is shown."""

from neuroevo.tasks.description import Description

FORECAST = "forecast.csv"
DESCRIPTION = Description(
    files=(FORECAST,),
    units="steps",
    scores=({"backtest_rmse": "backtest"}, *Description().scores),  # The others are of one step, in other units.
    output="next working value",
    note="They predict one step of a working series: {framing}. "
    "Lags, and validation and test losses, are in its units.",
)
