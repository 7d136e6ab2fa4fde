// A box for Python, made of CodeMirror's parts. exercises.css has its colours.
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { pythonLanguage } from "@codemirror/lang-python";
import { bracketMatching, indentOnInput, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

export function editor({ code, label, describedBy, onchange, onrun }) {
  const run = () => {
    onrun();
    return true; // the key has been used
  };
  const runKeys = ["Shift-Enter", "Mod-Enter"].map((key) => ({ key, run }));
  const view = new EditorView({
    doc: code,
    extensions: [
      keymap.of([...runKeys, indentWithTab, ...defaultKeymap, ...historyKeymap]),
      [history(), lineNumbers(), bracketMatching(), EditorView.lineWrapping],
      [pythonLanguage, indentUnit.of("    "), indentOnInput(), syntaxHighlighting(classHighlighter)],
      EditorView.contentAttributes.of({ "aria-label": label, "aria-describedby": describedBy, tabindex: 0 }),
      EditorView.updateListener.of((update) => update.docChanged && onchange(update.state.doc.toString())),
    ],
  });
  // The theme turns the page on an arrow key. In here, the keys are ours.
  view.dom.addEventListener("keydown", (event) => event.stopPropagation());

  function set(code) {
    if (code === view.state.doc.toString()) return;
    view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: code } });
  }
  return { element: view.dom, set };
}
