// The answers as a notebook, which `grade`, the capstone, Jupyter and Colab all read.
// With a cell for each answer, a half-written one costs none of the others their marks.
import { IMPORTS, cellsFor, exercise, isBlank, written } from "./answers.mjs";

const CHECK = /^check\(["'](\w+)["'], *my_\1\) *$/gm; // how a chapter's cell ends, too

export function toNotebook() {
  const source = ({ name, code }) =>
    code === null ? `my_${name} = solution("${name}")  # the book's` : `${code.trimEnd()}\n\n\ncheck("${name}", my_${name})`;
  const cell = (id, source) => ({ cell_type: "code", id, metadata: {}, execution_count: null, outputs: [], source });
  const cells = [cell("imports", IMPORTS), ...cellsFor(written()).map((answer) => cell(answer.name, source(answer)))];
  const metadata = { kernelspec: { name: "python3", display_name: "Python 3", language: "python" } };
  return JSON.stringify({ cells, metadata, nbformat: 4, nbformat_minor: 5 }, null, 1);
}

/** The written answers in a notebook, by name. Throws if the text is no notebook. */
export function fromNotebook(text) {
  const found = new Map();
  for (const cell of JSON.parse(text).cells.filter((cell) => cell.cell_type === "code")) {
    const source = [cell.source].flat().join("").replace(/\r\n?/g, "\n");
    const last = [...source.matchAll(CHECK)].at(-1);
    if (!last || !exercise(last[1])) continue;
    const code = (source.slice(0, last.index) + source.slice(last.index + last[0].length)).trimEnd();
    if (!isBlank(last[1], code)) found.set(last[1], code);
  }
  return found;
}
