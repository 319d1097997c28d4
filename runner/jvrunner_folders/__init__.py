"""The parent of the packages that plugin folders are loaded as.

Their names hold their paths, so any process can import one by name, as pickle does.
"""

import sys

from jvrunner_folders.finder import Finder
from jvrunner_folders.folder import folders_in, import_file, relocate

__all__ = ["folders_in", "import_file", "relocate"]

sys.meta_path.insert(0, Finder())
