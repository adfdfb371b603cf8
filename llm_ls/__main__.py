import sys

from llm_ls.cli.main import main

sys.exit(main())
