// Run by Node.js while the book is built: `node precompile.mjs FOLDER`. It makes one check, as a
// page would, and adds the bytecode of each module that was needed to the zips in FOLDER.
// No reader then waits for the compiler, and a module that the page lacks fails the build.
/* global process */
import { loadPyodide } from "pyodide";

const pyodide = await loadPyodide();
pyodide.mountNodeFS("/site", process.argv[2]);
pyodide.runPython(`
import os, py_compile, sys
from importlib.util import cache_from_source
from zipfile import ZIP_DEFLATED, ZipFile

def add_bytecode(name, folder, place_of):
    files = {getattr(module, "__file__", None) or "" for module in sys.modules.values()}
    with ZipFile(f"/site/{name}", "a", ZIP_DEFLATED) as archive:
        for source in archive.namelist():
            if source.endswith(".py") and f"{folder}/{source}" in files:
                archive.extract(source, "/tmp")
                bytecode = py_compile.compile(
                    f"/tmp/{source}", dfile=f"{folder}/{source}", doraise=True,
                    invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH,
                )
                archive.write(bytecode, place_of(source))

ZipFile("/site/modules.zip").extractall()
import page, annotated_transformer.exercises.capstone
assert page.check("attention", page.solution("attention"))
add_bytecode("modules.zip", os.getcwd(), cache_from_source)
# Python reads its own library from inside the zip, where bytecode lies beside its source.
add_bytecode("python_stdlib.zip", os.path.dirname(os.__file__), lambda source: f"{source}c")
`);
