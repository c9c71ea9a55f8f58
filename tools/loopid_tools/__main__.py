import sys

from loopid_tools.cli import main

sys.exit(main())
