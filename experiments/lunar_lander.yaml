# Land between the flags. Afterwards, `neuroevo replay` films a landing.
task: {kind: control, env: LunarLander-v3}
budget: {target: 200, time: 10m}
