import * as vscode from "vscode";
import { type Range, rangeOf, textAt } from "./decorations";

/** Text that is being written to take the place of a range. */
export interface Answer {
  range: Range;
  lines: string[];
}

/** Lines that a rewrite has changed. Each part's range stands where its `old` text did. */
export interface Hunk {
  oldLines: string[];
  parts: { range: Range; old: string }[];
}

/** An extension's text cannot wrap, so a longer one would leave the window. */
const MAX_CHARACTERS = 60;
const colour = (name: string): vscode.ThemeColor => new vscode.ThemeColor(name);

function onOneLine(text: string): string {
  return text.replace(/\n\s*/g, " ⏎ ");
}

/** Draws a rewrite: the answer beside the selection while it is written, and what it has changed once it is in. */
export class RewriteMarks {
  private readonly selection = vscode.window.createTextEditorDecorationType({
    backgroundColor: colour("editor.inactiveSelectionBackground"),
  });
  private readonly answer = vscode.window.createTextEditorDecorationType({
    after: { color: colour("editorGhostText.foreground"), fontStyle: "italic", margin: "0 0 0 2em" },
  });
  private readonly added = vscode.window.createTextEditorDecorationType({
    backgroundColor: colour("diffEditor.insertedTextBackground"),
    overviewRulerColor: colour("editorOverviewRuler.modifiedForeground"),
  });
  private readonly removed = vscode.window.createTextEditorDecorationType({
    after: { backgroundColor: colour("diffEditor.removedTextBackground"), textDecoration: "line-through", margin: "0 0.4ch 0 0" },
  });
  readonly types = [this.selection, this.answer, this.added, this.removed];

  draw(editor: vscode.TextEditor, answer: Answer | undefined, hunks: Hunk[]): void {
    editor.setDecorations(this.selection, answer ? [rangeOf(answer.range)] : []);
    editor.setDecorations(this.answer, answer ? rowsOf(editor.document, answer) : []);
    const parts = hunks.flatMap(({ oldLines, parts }) => {
      const hoverMessage = new vscode.MarkdownString("Before the rewrite:");
      hoverMessage.appendMarkdown(`\n\n${oldLines.map((line) => `    ${line}`).join("\n")}`);
      return parts.map(({ range, old }) => ({ range: rangeOf(range), old, hoverMessage: oldLines.length ? hoverMessage : undefined }));
    });
    editor.setDecorations(this.added, parts.filter(({ range }) => !range.isEmpty));
    const removals = parts.filter(({ old }) => old.trim());
    editor.setDecorations(
      this.removed,
      removals.map(({ range, old, hoverMessage }) => {
        const text = onOneLine(old.trim());
        return { ...textAt(range.start, text.length > MAX_CHARACTERS ? `${text.slice(0, MAX_CHARACTERS)}…` : text), hoverMessage };
      }),
    );
  }
}

/** An extension cannot draw new lines between others, so each line of the answer follows one of the selection. */
function rowsOf(document: vscode.TextDocument, { range, lines }: Answer): vscode.DecorationOptions[] {
  const last = range.end.line - range.start.line;
  const rows = lines.length > last ? [...lines.slice(0, last), lines.slice(last).join("\n")] : lines;
  return rows.map((row, index) => {
    const text = onOneLine(row.trim());
    const { end } = document.lineAt(range.start.line + index).range;
    return textAt(end, text.length > MAX_CHARACTERS ? `…${text.slice(-MAX_CHARACTERS)}` : text);
  });
}
