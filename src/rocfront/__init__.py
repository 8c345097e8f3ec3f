"""rocfront: two-class decisions whose two errors matter unequally.

The public names are listed in ``__init__.pyi``. They load on first use, so that a command pays only for what it needs.
"""

import lazy_loader

from rocfront._old_pickles import find_old_modules

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

find_old_modules()
