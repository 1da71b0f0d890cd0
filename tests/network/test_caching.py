import io
import pickle
from dataclasses import fields, replace

import numpy as np
import pytest
from networks import GRID

from neuroevo.network.derived import Column, Term
from neuroevo.network.genome import new_genome

GENOME = new_genome(GRID, np.zeros(1), np.random.default_rng(0))


@pytest.mark.parametrize(
    ("original", "cached"), [(GENOME, "size"), (GRID, "owners"), (Term("+", Column(0), Column(2)), "columns")]
)
def test_a_cache_may_fill_while_its_owner_is_being_pickled(original, cached):
    value = replace(original)
    last_field = fields(value)[-1].name

    class Interrupted(pickle.Pickler):
        def persistent_id(self, part):
            if isinstance(part, str) and part == last_field:
                getattr(value, cached)

    Interrupted(file := io.BytesIO()).dump(value)
    assert cached in vars(value)
    assert np.array_equal(getattr(pickle.loads(file.getvalue()), cached), getattr(original, cached))
