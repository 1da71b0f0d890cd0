"""neat-python on a Gymnasium environment, with the settings of its own LunarLander example."""

import random
import tempfile
import time
from pathlib import Path

import gymnasium
import neat
import numpy as np

EPISODES = 3
"""Each genome plays this many, and a generation shares their seeds."""

GENES = {"bias": (0, 1, 0.02, 0.8, 0.4), "weight": (0, 1, 0.02, 0.8, 0.4), "response": (1, 0, 0, 0.1, 0.01)}
ASPECTS = ("init_mean", "init_stdev", "replace_rate", "mutate_rate", "mutate_power", "max_value", "min_value")
SETTINGS = {
    "NEAT": "fitness_criterion=max fitness_threshold=0 pop_size=150 reset_on_extinction=True "
    "no_fitness_termination=True",
    "DefaultSpeciesSet": "compatibility_threshold=3",
    "DefaultStagnation": "species_fitness_func=mean max_stagnation=15 species_elitism=4",
    "DefaultReproduction": "elitism=2 survival_threshold=0.2 min_species_size=2",
    "DefaultGenome": "num_hidden=0 feed_forward=True conn_add_prob=0.15 conn_delete_prob=0.1 node_add_prob=0.15 "
    "node_delete_prob=0.1 compatibility_disjoint_coefficient=1 compatibility_weight_coefficient=1 "
    "activation_default=clamped activation_options=clamped activation_mutate_rate=0 aggregation_default=sum "
    "aggregation_options=sum aggregation_mutate_rate=0 enabled_default=True enabled_mutate_rate=0.01 "
    "enabled_rate_to_true_add=0 enabled_rate_to_false_add=0 single_structural_mutation=false "
    "structural_mutation_surer=default "
    + " ".join(f"{g}_{a}={v}" for g, values in GENES.items() for a, v in zip(ASPECTS, (*values, 30, -30), strict=True))
    + "".join(f" {gene}_init_type=gaussian" for gene in GENES),
}


def configured(inputs: int, outputs: int) -> neat.Config:
    text = "".join(f"[{section}]\n" + "\n".join(values.split()) + "\n" for section, values in SETTINGS.items())
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "config")
        path.write_text(f"{text}num_inputs={inputs}\nnum_outputs={outputs}\ninitial_connection=partial_direct 0.5\n")
        kinds = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
        return neat.Config(*kinds, path)


def solve(name: str, seed: int, seconds: float) -> dict[str, float]:
    """Evolve until a generation's best reaches the threshold on 100 fresh episodes, or the CPU time is up."""
    env, rng, began = gymnasium.make(name), np.random.default_rng(seed), time.process_time()
    discrete, threshold = isinstance(env.action_space, gymnasium.spaces.Discrete), env.spec.reward_threshold
    config = configured(env.observation_space.shape[0], env.action_space.n if discrete else env.action_space.shape[0])
    random.seed(seed)
    population, episodes, best = neat.Population(config), 0, []

    def play(genome: neat.DefaultGenome, seeds: np.ndarray) -> list[float]:
        nonlocal episodes
        network, scores, episodes = neat.nn.FeedForwardNetwork.create(genome, config), [], episodes + len(seeds)
        for episode in seeds.tolist():
            (observation, _), score, over = env.reset(seed=episode), 0.0, False
            while not over:
                outputs = network.activate(observation.tolist())
                observation, reward, *ends, _ = env.step(outputs.index(max(outputs)) if discrete else outputs)
                score, over = score + float(reward), any(ends)
            scores.append(score)
        return scores

    def evaluate(genomes: list, _: neat.Config) -> None:
        seeds = rng.integers(1 << 31, size=EPISODES)
        for _, genome in genomes:
            genome.fitness = float(np.mean(play(genome, seeds)))
        best[:] = [max((genome for _, genome in genomes), key=lambda genome: genome.fitness)]

    def confirmed(genome: neat.DefaultGenome) -> bool:
        scores: list[float] = []
        while len(scores) < 100:
            scores += play(genome, rng.integers(1 << 31, size=10))
            if np.mean(scores) + 2 * np.std(scores) / len(scores) ** 0.5 < threshold:
                return False
        return bool(np.mean(scores) >= threshold)

    solved = False
    while not solved and time.process_time() - began < seconds:
        population.run(evaluate, 1)
        solved = best[0].fitness >= threshold and confirmed(best[0])
    spent = {"solved": solved, "cpu_seconds": min(time.process_time() - began, seconds), "evaluations": episodes}
    return spent | {"score": float(np.mean(play(best[0], rng.integers(1 << 31, size=100))))}
