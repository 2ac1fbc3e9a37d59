import sys

from cauchynet.cli.main import main

sys.exit(main())
