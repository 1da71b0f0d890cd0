import os
import sys

if __name__ == "__main__":
    # `python -m` puts the working folder first, where a user's `random.py` would pass for the standard library's.
    # It stays first in a checkout, so that the workers run the same neuroevo. `pathlib` is not safe to import yet.
    if sys.path[0] == os.getcwd() and __file__ != os.path.join(sys.path[0], "neuroevo", "__main__.py"):  # noqa: PTH109, PTH118
        sys.path.append(sys.path.pop(0))

    from neuroevo.cli import main

    main()
