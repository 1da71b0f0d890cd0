# Is the number of ones among seven bits odd? `gates.py` writes the table for any number of bits.
# A truth table has no unseen rows, so the search trains and selects on all of them.
task: {data: data/parity7.csv, target: parity, test: 0, validation: 0}
budget: {work: 20}
