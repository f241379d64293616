"""The least that any script does with a dump: parse each line, and keep nothing."""

import json
import sys
from pathlib import Path

if __name__ == "__main__":
    with Path(sys.argv[1]).open("rb") as lines:
        for line in lines:
            json.loads(line)
