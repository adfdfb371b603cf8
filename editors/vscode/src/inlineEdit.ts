import * as vscode from "vscode";
import { type Range, rangeOf } from "./decorations";
import { snippetOf } from "./target";

export interface InlineEdit {
  /** The version is null for a file that is not open. */
  textDocument: { uri: string; version: number | null };
  range: Range;
  text: string;
  /** What the range holds now, and the whole of its first line. */
  before: string;
  line: string;
  /** An import or a corrected slip, which is applied from wherever the cursor is. */
  isRepair?: boolean;
  summary?: string;
  /** Stretches of lines to mark, each with the text that follows it, and whole new lines to show below `line`. */
  preview: { parts: [line: number, start: number, end: number, text: string][]; line: number; below: string[] };
}

export function uriOf(edit: InlineEdit): vscode.Uri {
  return vscode.Uri.parse(edit.textDocument.uri);
}

/** The server escapes other characters in a URI than VS Code does, so its spelling cannot be compared. */
export function isIn(document: vscode.TextDocument, edit: InlineEdit): boolean {
  return document.uri.toString() === uriOf(edit).toString();
}

/** Whether the document still has the text that the edit was made for. */
export function fits(document: vscode.TextDocument, edit: InlineEdit): boolean {
  if (!isIn(document, edit) || edit.range.start.line >= document.lineCount) {
    return false;
  }
  if (edit.textDocument.version !== null) {
    return document.version === edit.textDocument.version;
  }
  const held = document.getText(rangeOf(edit.range)).replaceAll("\r\n", "\n");
  return held === edit.before && document.lineAt(edit.range.start.line).text === edit.line;
}

/** How many lines lie between the cursor and the edit. Another file is infinitely far. */
export function distanceTo(edit: InlineEdit, editor: vscode.TextEditor): number {
  const { line } = editor.selection.active;
  return isIn(editor.document, edit) ? Math.max(0, edit.range.start.line - line, line - edit.range.end.line) : Infinity;
}

/** Shows the edit's file in a tab that is no preview, since the next file would take a preview's place. */
export async function showFileOf(edit: InlineEdit): Promise<vscode.TextEditor> {
  // Keys go nowhere while an editor waits for its file, so the file is read first.
  const document = await vscode.workspace.openTextDocument(uriOf(edit));
  const visible = vscode.window.visibleTextEditors.find((editor) => editor.document === document);
  return vscode.window.showTextDocument(document, { preview: false, viewColumn: visible?.viewColumn });
}

/** Leaves the cursor after the new text, or for a repair, leaves it and the view where they were. */
export async function applyInEditor(edit: InlineEdit, editor: vscode.TextEditor): Promise<void> {
  const range = rangeOf(edit.range);
  if (!edit.isRepair) {
    // To place the cursor afterwards would undo any move that the user has made meanwhile.
    await editor.insertSnippet(snippetOf(edit.text, ""), range, { undoStopBefore: true, undoStopAfter: true, keepWhitespace: true });
    return;
  }
  const isAboveView = range.start.line < (editor.visibleRanges[0]?.start.line ?? 0);
  const wasMade = await editor.edit((builder) => {
    builder.replace(range, edit.text);
  });
  if (!editor.selection.isEmpty) {
    // Text that is added at the cursor is left selected, and the next key would replace it.
    editor.selection = new vscode.Selection(editor.selection.end, editor.selection.end);
  }
  const addedLines = edit.text.split("\n").length - 1 - (range.end.line - range.start.line);
  if (wasMade && isAboveView && addedLines > 0) {
    await vscode.commands.executeCommand("editorScroll", { to: "down", by: "wrappedLine", value: addedLines });
  }
}

/**
 * Makes the edits in buffers, as one undo step in each file, and returns those that were made. One workspace edit for
 * all the files would make Undo ask about the others, and VS Code would save one that is marked as a refactoring.
 */
export async function applyInBuffers(edits: InlineEdit[], allows: (document: vscode.TextDocument) => boolean): Promise<InlineEdit[]> {
  const made: InlineEdit[] = [];
  for (const uri of new Set(edits.map((edit) => edit.textDocument.uri))) {
    const inFile = edits.filter((edit) => edit.textDocument.uri === uri);
    const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri)).then(undefined, () => undefined);
    if (document && allows(document) && inFile.every((edit) => fits(document, edit))) {
      const change = new vscode.WorkspaceEdit();
      change.set(document.uri, inFile.map((edit) => vscode.TextEdit.replace(rangeOf(edit.range), edit.text)));
      if (await vscode.workspace.applyEdit(change, { isRefactoring: false })) {
        made.push(...inFile);
      }
    }
  }
  return made;
}
