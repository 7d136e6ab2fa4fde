// The reader's answers, kept in the browser. Both editions share them.
import EXERCISES from "built/catalogue.json";
import { ask } from "./python.mjs";

export { EXERCISES };
export const exercise = (name) => EXERCISES.find((found) => found.name === name);

/** Every answer may use these, here and in the notebook that is downloaded. */
export const IMPORTS = `import math
from collections import Counter

import torch
import torch.nn.functional as F
from torch import nn

from annotated_transformer.exercises import check, solution`;
const SECONDS = 15; // for one check

// A key for each thing kept, so that two tabs cannot write over each other's work.
const KEY = "attention-annotated:";
const unkept = new Map(); // what the browser refused, held until the page is left
const changes = new EventTarget();

function read(key) {
  try {
    return unkept.get(key) ?? localStorage.getItem(KEY + key);
  } catch {
    return null; // storage is switched off
  }
}

function write(key, value) {
  try {
    localStorage.setItem(KEY + key, value);
    unkept.delete(key);
  } catch {
    unkept.set(key, value); // switched off, or full
  }
  changes.dispatchEvent(new Event("change"));
}

/** Call `listener` now, and after each change, whether made here, in another tab or before Back. */
export function watch(listener) {
  changes.addEventListener("change", listener);
  for (const event of ["storage", "pageshow"]) addEventListener(event, listener);
  listener();
}

export const codeOf = (name) => read(`code:${name}`) ?? exercise(name).stub;
export const keep = (name, code) => write(`code:${name}`, code);
export const isKept = () => unkept.size === 0;

const squeezed = (code) => code.replace(/\s/g, "");
export const isBlank = (name, code = codeOf(name)) => ["", squeezed(exercise(name).stub)].includes(squeezed(code));
export const written = () => EXERCISES.map(({ name }) => name).filter((name) => !isBlank(name));

write("works", "yes"); // find out now, and not after an answer has been typed
addEventListener("beforeunload", (event) => {
  if (written().some((name) => unkept.has(`code:${name}`))) event.preventDefault();
});

/** These answers, after the earlier ones that they call. The book's stands in, as null, for a blank. */
export function cellsFor(names) {
  const needed = new Set(names);
  const cells = [];
  for (const { name } of [...EXERCISES].reverse()) {
    if (!needed.has(name)) continue;
    const code = isBlank(name) && !names.includes(name) ? null : codeOf(name);
    for (const [, called] of code?.replace(/^\s*#.*/gm, "").matchAll(/\bmy_(\w+)/g) ?? []) needed.add(called);
    cells.unshift({ name, code });
  }
  return cells;
}

/** A verdict is kept with the code that earned it, and lapses when any of that code changes. */
export function statusOf(name) {
  if (isBlank(name)) return "blank";
  const [, status, cells] = read(`verdict:${name}`)?.match(/^(passed|failed) (.*)/s) ?? [];
  return cells === JSON.stringify(cellsFor([name])) ? status : "unchecked";
}

export async function check(name, listeners = {}) {
  const cells = cellsFor([name]);
  const verdict = await ask({ job: "verdict", imports: IMPORTS, cells }, { seconds: SECONDS, ...listeners });
  write(`verdict:${name}`, `${verdict.status} ${JSON.stringify(cells)}`);
  return { ...verdict, name, cells };
}

/** Check those of these answers that have no verdict. Gives the trouble, if Python cannot start. */
export async function checkAll(names, onload, oncheck) {
  for (const name of names.filter((name) => statusOf(name) === "unchecked")) {
    const verdict = await check(name, { onload, onstart: () => oncheck(name) });
    if (["missing", "noStart"].includes(verdict.fault)) return verdict;
  }
  return null;
}
