// One exercise in a chapter: the editor, its buttons and the verdict.
import { html } from "built/figures.mjs";
import { check, codeOf, exercise, isBlank, keep, statusOf, watch } from "./answers.mjs";
import { editor } from "./editor.mjs";
import { button, downloadButton, note, report, storageWarning, toolbar } from "./parts.mjs";
import { TEXT } from "./text.mjs";

/** Whose earlier answers took part. */
function borrowed(cells) {
  const names = (own) => cells.slice(0, -1).filter(({ code }) => (code !== null) === own).map(({ name }) => `my_${name}`);
  const [yours, books] = [names(true).join(", "), names(false).join(", ")];
  return [yours && note(TEXT.usesYours(yours)), books && note(TEXT.usesBooks(books))].filter(Boolean);
}

export function exerciseBox(name) {
  const keys = html("p", { class: "book-note book-keys", id: `keys-${name}` }, TEXT.keys);
  const onchange = (code) => code !== codeOf(name) && keep(name, code);
  const box = editor({ code: codeOf(name), label: `my_${name}`, describedBy: keys.id, onchange, onrun });
  const [result, printed] = [html("div", { role: "status" }), html("pre", { class: "book-printed" })];
  const standing = html("a", { href: "../book/progress.html", class: "book-standing" });
  const checkButton = button(TEXT.check, onrun, { class: "book-primary" });
  const stopButton = button(TEXT.stop, null, { hidden: "" });
  const resetButton = button(TEXT.reset, () => confirm(TEXT.resetSure) && keep(name, exercise(name).stub));
  const rescue = downloadButton();
  const element = html(
    "div",
    { class: "book-exercise" },
    box.element,
    toolbar(checkButton, stopButton, resetButton, rescue, standing),
    [keys, storageWarning(), printed, result],
  );

  async function onrun() {
    if (checkButton.ariaDisabled === "true") return; // not `disabled`, which would drop the focus
    checkButton.ariaDisabled = true;
    printed.replaceChildren();
    result.replaceChildren(note(TEXT.checking));
    const verdict = await check(name, {
      onload: () => result.replaceChildren(note(TEXT.loading)),
      onprint: (text) => printed.append(text),
      onstart(stop) {
        result.replaceChildren(note(TEXT.checking));
        Object.assign(stopButton, { onclick: stop, hidden: false });
      },
    });
    if (document.activeElement === stopButton) checkButton.focus();
    stopButton.hidden = true;
    checkButton.ariaDisabled = false;
    result.replaceChildren(report(verdict), ...borrowed(verdict.cells));
  }

  watch(() => {
    box.set(codeOf(name));
    resetButton.hidden = codeOf(name) === exercise(name).stub;
    rescue.hidden = isBlank(name);
    standing.dataset.status = statusOf(name);
    standing.textContent = TEXT.standing(TEXT.statuses[standing.dataset.status]);
  });
  return element;
}
