"""What `twarc2 flatten` does, through twarc's library: its command needs an old setuptools."""

import json
import sys
from pathlib import Path

if __name__ == "__main__":
    from twarc.expansions import ensure_flattened

    with Path(sys.argv[1]).open() as pages, Path(sys.argv[2]).open("w") as flat:
        for page in pages:
            for tweet in ensure_flattened(json.loads(page)):
                print(json.dumps(tweet), file=flat)
