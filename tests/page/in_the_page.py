"""Run as a script: the verdicts on the cases in standard input, with what a browser has.

That is the page's torch, NumPy and the standard library. Any other import fails.
"""

import json
import linecache
import sys
import warnings
from pathlib import Path


class OnlyWhatABrowserHas:
    @staticmethod
    def find_spec(name, path=None, target=None):
        here = {"annotated_transformer", "numpy", "torch", *sys.stdlib_module_names}
        if name.partition(".")[0] not in here and not name.startswith("_"):
            raise ModuleNotFoundError(f"the page has no module named {name!r}", name=name)


def verdict(name, source):
    import torch

    from annotated_transformer.exercises import check

    file, namespace = f"my_{name}", {}
    linecache.cache[file] = (len(source), None, source.split("\n"), file)
    try:
        exec(compile(source, file, "exec"), namespace)
        found = check(name, namespace[file])
    except torch.NotInThePage as error:
        return {"status": "unjudged", "diagnoses": [], "message": str(error)}
    return {"status": found.status, "diagnoses": found.diagnoses, "message": found.message}


def enter():
    sys.path.insert(0, str(Path(__file__).parents[2] / "book/_python"))
    sys.meta_path.insert(0, OnlyWhatABrowserHas)
    warnings.simplefilter("ignore")


if __name__ == "__main__":
    enter()
    json.dump([verdict(*case) for case in json.load(sys.stdin)], sys.stdout)
