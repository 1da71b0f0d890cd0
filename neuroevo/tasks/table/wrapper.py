"""What the models of the tasks that turn their data into a table have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from neuroevo.tasks.selection import Selection
from neuroevo.tasks.table.model import Model


@dataclass(frozen=True, eq=False)
class Wrapper(ABC):
    core: Model

    @property
    def front(self) -> pd.DataFrame:
        """One row for each network, from small to large."""
        return self.core.front

    def select(self, selection: Selection) -> Self:
        """Return the model that predicts with other networks.

        Args:
            selection: `"ensemble"`, `"best"`, `"compact"` or a row of `front`.
        """
        return replace(self, core=self.core.select(selection))

    def stored(self) -> Any:
        """Return what a file holds of the model."""
        return replace(self, core=self.core.stored())  # type: ignore[arg-type]

    def restored(self) -> Self:
        """Undo `stored`, or raise `ValueError`."""
        if not (model := replace(self, core=Model.restored(self.core)))._is_consistent():  # type: ignore[arg-type]
            raise ValueError("inconsistent model")
        return model

    @abstractmethod
    def _is_consistent(self) -> bool: ...
