// The progress page: how each exercise stands, and the answers as a file.
import { html } from "built/figures.mjs";
import { EXERCISES, checkAll, codeOf, isBlank, keep, statusOf, watch, written } from "./answers.mjs";
import { fromNotebook } from "./notebook.mjs";
import { button, diskNote, downloadButton, entry, note, report, storageWarning, toolbar } from "./parts.mjs";
import { TEXT } from "./text.mjs";

const MOST_MEGABYTES = 50; // a chapter with all its figures is far smaller

/** Take in a file's answers, and say what happened. Nothing is replaced without asking. */
async function load(file) {
  if (file.size > MOST_MEGABYTES * 1e6) return TEXT.tooLarge(file.name, MOST_MEGABYTES);
  let found;
  try {
    found = fromNotebook(await file.text());
  } catch {
    return TEXT.notNotebook(file.name);
  }
  if (found.size === 0) return TEXT.noAnswers(file.name);
  const clashes = [...found.keys()].filter((name) => !isBlank(name) && codeOf(name).trimEnd() !== found.get(name));
  const spared = clashes.length > 0 && !confirm(TEXT.replaceSure(file.name, clashes.join(", "))) ? clashes : [];
  for (const [name, code] of found) {
    if (!spared.includes(name) && codeOf(name).trimEnd() !== code) keep(name, code);
  }
  return TEXT.loaded(file.name, found.size - spared.length, spared.length);
}

function chapterList(chapter) {
  const entries = EXERCISES.filter((found) => found.chapter === chapter).map(({ name }) => {
    const status = statusOf(name);
    return entry(name, status, TEXT.statuses[status]);
  });
  return [html("p", { class: "book-chapter" }, TEXT.chapter(chapter)), html("ul", { class: "book-entries" }, entries)];
}

export function progressPage() {
  const [total, lists, result] = [html("p", { class: "book-total" }), html("div"), html("div", { role: "status" })];
  const bar = html("progress", { max: EXERCISES.length, "aria-hidden": true });
  const tell = (text) => result.replaceChildren(note(text));

  const picker = html("input", { type: "file", accept: ".ipynb", multiple: "", hidden: "" });
  picker.onchange = async () => {
    const notes = [];
    for (const file of picker.files) notes.push(note(await load(file)));
    result.replaceChildren(...notes);
    picker.value = ""; // so that the same file can be chosen again
  };

  let busy = false;
  const checkButton = button(TEXT.checkAll, async () => {
    if (busy) return;
    busy = true;
    const trouble = await checkAll(written(), () => tell(TEXT.loading), (name) => tell(TEXT.checkingOne(name)));
    result.replaceChildren(trouble ? report(trouble) : note(TEXT.checkedAll));
    busy = false;
  });

  watch(() => {
    const statuses = EXERCISES.map(({ name }) => statusOf(name));
    bar.value = statuses.filter((status) => status === "passed").length;
    total.textContent = TEXT.total(bar.value, EXERCISES.length);
    checkButton.disabled = !statuses.includes("unchecked");
    lists.replaceChildren(...[...new Set(EXERCISES.map(({ chapter }) => chapter))].flatMap(chapterList));
  });
  const tools = toolbar(downloadButton(), button(TEXT.load, () => picker.click()), checkButton, picker);
  return html("div", { class: "book-exercise" }, total, bar, tools, storageWarning(), diskNote(), result, lists);
}
