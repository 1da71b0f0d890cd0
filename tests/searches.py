"""Searches on tables, driven job by job."""

from neuroevo.config.sections import Search
from neuroevo.data.target import Target
from neuroevo.network.training import never
from neuroevo.tasks.table.problem import Labelled, TableProblem


def problem_of(inputs, labels, validation=None, **settings):
    rows, settings = Labelled(inputs, labels), Search(population=8, **settings)
    return TableProblem(rows, Target.fit(labels), settings, seed=0, validation=validation)


def advance(search, until):
    """Search until `until(state)`, and return the jobs with their results."""
    done = []
    while not until(search.state):
        search.ask()
        done.append((search.state.pending[0], search.tuner.evaluator(search.state.pending[0], never)))
        search.tell(done[-1][1])
    return done
