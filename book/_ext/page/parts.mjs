// What the editors, the progress page and the capstone all show.
import { html } from "built/figures.mjs";
import { exercise, isKept, watch, written } from "./answers.mjs";
import { toNotebook } from "./notebook.mjs";
import { TEXT } from "./text.mjs";

export const button = (label, onclick, attributes) => html("button", { type: "button", onclick, ...attributes }, label);
export const toolbar = (...children) => html("div", { class: "book-tools" }, children);
export const note = (...children) => html("p", { class: "book-note" }, children);

export function downloadButton() {
  const element = button(TEXT.download, () => {
    const href = URL.createObjectURL(new Blob([toNotebook()], { type: "application/x-ipynb+json" }));
    html("a", { href, download: "answers.ipynb" }).click();
  });
  watch(() => (element.disabled = written().length === 0));
  return element;
}

/** Hidden for as long as the browser keeps what it is given. */
export function storageWarning() {
  const element = html("p", { class: "book-unkept", role: "alert" }, TEXT.unkept);
  watch(() => (element.hidden = isKept()));
  return element;
}

/** Some browsers give each file on disk a store of its own, and a page cannot find that out. */
export function diskNote() {
  const element = note(TEXT.fromDisk);
  watch(() => (element.hidden = location.protocol !== "file:" || written().length > 0));
  return element;
}

/** An exercise's name, linked to its place in the book, and a word on how it stands. */
export function entry(name, status, label) {
  const link = html("a", { href: exercise(name).page }, name);
  return html("li", { "data-status": status, "data-name": name }, link, " ", html("span", {}, label));
}

/** A verdict puts `code` between backticks. */
const withCode = (text) => text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? html("code", { class: "literal" }, part) : part));

/** What Python said. The first line is a sentence, and the rest is evidence, set as code. */
export function report({ status, message, fault, detail, place, name }) {
  const [sentence, ...evidence] = (fault ? TEXT.faults[fault](detail ?? `my_${name}`) : message).split("\n");
  if (place) evidence.push(`${TEXT.line(place.answer, place.number)}: ${place.line}`);
  return html(
    "div",
    { class: "book-verdict", "data-status": status },
    html("p", {}, html("b", {}, TEXT.verdicts[status]), " ", html("span", {}, withCode(sentence))),
    evidence.length > 0 && html("pre", {}, evidence.join("\n")),
  );
}
