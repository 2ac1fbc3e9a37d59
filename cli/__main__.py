import sys

from cauchynet.main import main

sys.exit(main())
