"""The former name of `notebookutils`."""

import sys

from notebookutils import mssparkutils

sys.modules[__name__] = mssparkutils
