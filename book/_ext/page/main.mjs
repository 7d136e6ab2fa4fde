// Fills the places that book_exercises.py marked. page_files.py bundles this with all that it
// imports, and makes the files under "built/".
import { capstoneBox } from "./capstone.mjs";
import { exerciseBox } from "./exercise.mjs";
import { progressPage } from "./progress.mjs";

for (const cell of document.querySelectorAll(".cell.tag_exercise")) {
  if (cell.id) {
    cell.className = ""; // no longer a notebook's cell, with its style
    cell.replaceChildren(exerciseBox(cell.id.replace("answer-", "")));
  } else {
    cell.remove(); // a notebook's imports and stand-ins, which the page supplies by itself
  }
}

document.getElementById("book-progress")?.append(progressPage());

const capstone = document.getElementById("book-capstone");
capstone?.append(capstoneBox(capstone.dataset.model));
