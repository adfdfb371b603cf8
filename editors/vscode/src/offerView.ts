import * as vscode from "vscode";
import { textAt } from "./decorations";
import { distanceTo, fits, type InlineEdit, uriOf } from "./inlineEdit";

const OUTCOME_MS = 5000;
const colour = (name: string): vscode.ThemeColor => new vscode.ThemeColor(name);
const OLD = vscode.window.createTextEditorDecorationType({
  backgroundColor: colour("diffEditor.removedTextBackground"),
  textDecoration: "line-through",
  overviewRulerColor: colour("editorOverviewRuler.modifiedForeground"),
});
const NEW = vscode.window.createTextEditorDecorationType({
  after: { backgroundColor: colour("diffEditor.insertedTextBackground"), color: colour("editor.foreground") },
});
const HINT = vscode.window.createTextEditorDecorationType({
  after: { color: colour("editorGhostText.foreground"), margin: "0 0 0 2em" },
});

export function drawEdit(edit: InlineEdit): void {
  const { parts, line, below } = edit.preview;
  for (const editor of vscode.window.visibleTextEditors.filter(({ document }) => fits(document, edit))) {
    const marked = parts.map(([at, start, end, text]) => ({ range: new vscode.Range(at, start, at, end), text }));
    const added = marked.map(({ range, text }) => textAt(range.end, text));
    // A decoration cannot take a row of its own, so new lines follow the line above them.
    added.push(textAt(editor.document.lineAt(line).range.end, below.map((row) => ` ⏎ ${row.trim()}`).join("")));
    editor.setDecorations(OLD, marked.map(({ range }) => range));
    editor.setDecorations(NEW, added.filter(({ renderOptions }) => renderOptions?.after?.contentText));
  }
}

/** Draws a text at the end of the cursor's line. */
export function drawHint(editor: vscode.TextEditor, hint: string): void {
  editor.setDecorations(HINT, hint ? [textAt(editor.document.lineAt(editor.selection.active).range.end, hint)] : []);
}

export function erase(): void {
  for (const editor of vscode.window.visibleTextEditors) {
    for (const type of [OLD, NEW, HINT]) {
      editor.setDecorations(type, []);
    }
  }
}

export function keysFor(editor: vscode.TextEditor, takesTab: boolean, hasRival: boolean): string | undefined {
  if (takesTab) {
    return hasRival ? "Esc, then Tab" : "Tab";
  }
  // Deleting a line leaves the cursor in the next one's indent.
  const { document, selection, selections } = editor;
  const canLeaveIndent = selection.isEmpty && selections.length === 1 && !document.lineAt(selection.active).isEmptyOrWhitespace;
  return canLeaveIndent ? "End, then Tab" : undefined;
}

/** `keys` take the offer, if any do. `left` counts this edit too. */
export function hintFor(edit: InlineEdit, editor: vscode.TextEditor, keys: string | undefined, left: number): string {
  const forOne = keys ? [`${keys}: ${actionOf(edit, editor)}`] : [];
  const forAll = left > 1 ? [`${String(left)} left`, "Alt+Enter: apply all"] : [];
  return [...forOne, ...forAll].join(" · ");
}

function actionOf(edit: InlineEdit, editor: vscode.TextEditor): string {
  const distance = distanceTo(edit, editor);
  if (edit.isRepair || !distance) {
    return (edit.isRepair ? edit.summary : undefined) ?? "apply";
  }
  const file = distance === Infinity ? `${uriOf(edit).path.split("/").at(-1) ?? ""}:` : "line ";
  return `go to ${file}${String(edit.range.start.line + 1)}`;
}

/** Says what came of making all the remaining edits, of which there were `count`. */
export function showOutcome(made: InlineEdit[], count: number): void {
  const files = new Set(made.map((edit) => edit.textDocument.uri));
  const outcome = count ? `Made ${counted(made.length, "edit")} in ${counted(files.size, "file")}.` : "There are no edits left.";
  vscode.window.setStatusBarMessage(outcome, OUTCOME_MS);
  if (made.length < count) {
    const missed = counted(count - made.length, "other");
    void vscode.window.showWarningMessage(`llm-ls: ${outcome} It left ${missed}, in files that have changed or are switched off.`);
  }
}

function counted(count: number, noun: string): string {
  return `${String(count)} ${noun}${count === 1 ? "" : "s"}`;
}
