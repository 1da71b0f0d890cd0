# The shortest control task. It needs the `control` extra.
# With no budget, the search stops at the environment's own threshold, once fresh episodes confirm it.
task: {kind: control, env: CartPole-v1}
