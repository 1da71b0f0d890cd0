"""Values that work some of their attributes out when first asked."""

from typing import Any


class Caching:
    """A base for a class with a `cached_property`. One thread may fill the cache while another sends it to a worker."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self).copy()
