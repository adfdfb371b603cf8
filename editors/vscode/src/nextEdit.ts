import * as vscode from "vscode";
import { type Range, rangeOf, textAt } from "./decorations";
import { placeOf, type Server } from "./server";
import { SECTION } from "./settings";
import type { Switches } from "./switches";

interface InlineEdit {
  textDocument: { uri: string; version: number };
  range: Range;
  text: string;
  /** Stretches of lines to mark, each with the text that follows it, and whole new lines to show below `line`. */
  preview: { parts: [line: number, start: number, end: number, text: string][]; line: number; below: string[] };
}

const PAUSE_MS = 600;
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

function isIn(document: vscode.TextDocument, { textDocument }: InlineEdit): boolean {
  return document.uri.toString() === textDocument.uri && document.version === textDocument.version;
}

/** How many lines lie between the cursor and the edit. Another file is infinitely far. */
function distanceTo(edit: InlineEdit, { document, selection: { active } }: vscode.TextEditor): number {
  return isIn(document, edit) ? Math.max(0, edit.range.start.line - active.line, active.line - edit.range.end.line) : Infinity;
}

/** Asks for the next edit in a pause, draws it, and lets Tab jump to it and then apply it. */
export class NextEdit {
  /** Whether the last change to a document was ours. Ghost text there would take Tab from the following offer. */
  madeLastEdit = false;
  private offer?: { edit: InlineEdit; distance: number };
  private pause?: NodeJS.Timeout;
  private request?: vscode.CancellationTokenSource;
  private isAccepting = false;
  private accepting = Promise.resolve();

  constructor(
    private readonly server: Server,
    private readonly switches: Switches,
  ) {}

  register(): vscode.Disposable[] {
    return [
      // Keys may come faster than edits are made, so each waits for the one before.
      vscode.commands.registerCommand(`${SECTION}.acceptNextEdit`, () => {
        return (this.accepting = this.accepting.catch(() => undefined).then(() => this.accept()));
      }),
      vscode.commands.registerCommand(`${SECTION}.dismissNextEdit`, () => {
        this.server.notify("llm/nextEditDismissed", {});
        this.clear();
      }),
      vscode.workspace.onDidChangeTextDocument((event) => {
        this.onEdit(event);
      }),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor, kind }) => {
        this.onMove(textEditor, kind === vscode.TextEditorSelectionChangeKind.Mouse);
      }),
      vscode.window.onDidChangeActiveTextEditor(() => {
        if (!this.isAccepting) {
          this.clear();
        }
      }),
    ];
  }

  obeySwitches(): void {
    if (this.offer && !this.editorIfOn()) {
      this.clear();
    }
  }

  private editorIfOn(): vscode.TextEditor | undefined {
    const editor = vscode.window.activeTextEditor;
    const isOn = editor && vscode.workspace.getConfiguration(SECTION, editor.document).get("nextEdit");
    return isOn && !this.switches.whyOff(editor.document) ? editor : undefined;
  }

  private onEdit({ document, contentChanges, reason }: vscode.TextDocumentChangeEvent): void {
    if (contentChanges.length && document === vscode.window.activeTextEditor?.document) {
      this.madeLastEdit = this.isAccepting;
      if (!this.isAccepting) {
        this.clear();
        // Only undo and redo give a reason.
        this.pause = reason === undefined ? setTimeout(() => void this.ask(), PAUSE_MS) : undefined;
      }
    }
  }

  /** Moving towards the offer keeps it, so that the user can look at it. Moving away means that they have other plans. */
  private onMove(editor: vscode.TextEditor, isClick: boolean): void {
    if (this.offer && !this.isAccepting && editor === vscode.window.activeTextEditor) {
      const distance = distanceTo(this.offer.edit, editor);
      if (distance > this.offer.distance || (isClick && distance > 0)) {
        this.clear();
      } else {
        this.show(this.offer.edit, editor);
      }
    }
  }

  private async ask(): Promise<void> {
    const editor = this.editorIfOn();
    if (editor?.selections.length !== 1) {
      return;
    }
    const { token } = (this.request = new vscode.CancellationTokenSource());
    const reply = await this.server
      .request<{ edits: InlineEdit[] }>("textDocument/copilotInlineEdit", placeOf(editor), token)
      .catch(() => undefined); // the status item reports a server that has failed
    if (reply?.edits[0] && !token.isCancellationRequested) {
      this.show(reply.edits[0], editor);
    }
  }

  private show(edit: InlineEdit, editor: vscode.TextEditor): void {
    const distance = distanceTo(edit, editor);
    const { parts, line, below } = edit.preview;
    this.offer = { edit, distance };
    for (const each of vscode.window.visibleTextEditors.filter(({ document }) => isIn(document, edit))) {
      const marked = parts.map(([at, start, end, text]) => ({ range: new vscode.Range(at, start, at, end), text }));
      const added = marked.map(({ range, text }) => textAt(range.end, text));
      // A decoration cannot take a row of its own, so new lines follow the line above them.
      added.push(textAt(each.document.lineAt(line).range.end, below.map((row) => ` ⏎ ${row.trim()}`).join("")));
      each.setDecorations(OLD, marked.map(({ range }) => range));
      each.setDecorations(NEW, added.filter(({ renderOptions }) => renderOptions?.after?.contentText));
    }
    const file = distance === Infinity ? `${vscode.Uri.parse(edit.textDocument.uri).path.split("/").at(-1) ?? ""}:` : "line ";
    const hint = distance ? `Tab: go to ${file}${String(edit.range.start.line + 1)}` : "Tab: apply";
    const { range, firstNonWhitespaceCharacterIndex: indent } = editor.document.lineAt(editor.selection.active);
    editor.setDecorations(HINT, [textAt(range.end, hint)]);
    // In a line's indent, Tab indents, unless we have put the cursor there.
    const wasPlaced = this.madeLastEdit || editor.selection.active.isEqual(rangeOf(edit.range).start);
    this.setKeys(true, wasPlaced || editor.selection.active.character > indent);
  }

  private setKeys(isVisible: boolean, takesTab: boolean): void {
    void vscode.commands.executeCommand("setContext", `${SECTION}.hasNextEdit`, isVisible);
    void vscode.commands.executeCommand("setContext", `${SECTION}.nextEditTakesTab`, takesTab);
  }

  private erase(): void {
    this.offer = undefined;
    for (const editor of vscode.window.visibleTextEditors) {
      [OLD, NEW, HINT].forEach((type) => {
        editor.setDecorations(type, []);
      });
    }
  }

  private clear(): void {
    clearTimeout(this.pause);
    this.request?.cancel();
    if (this.offer) {
      this.erase();
      this.setKeys(false, false);
    }
  }

  /** Tab stays ours until the following offer has come, or a quick second Tab would indent. */
  private async accept(): Promise<void> {
    const [offer, active] = [this.offer, vscode.window.activeTextEditor];
    if (!offer || !active) {
      return;
    }
    const [{ edit }, range] = [offer, rangeOf(offer.edit.range)];
    this.isAccepting = true;
    this.erase();
    try {
      if (offer.distance) {
        const uri = vscode.Uri.parse(edit.textDocument.uri);
        const editor = isIn(active.document, edit) ? active : await vscode.window.showTextDocument(uri, { preview: false });
        if (isIn(editor.document, edit)) {
          editor.selection = new vscode.Selection(range.start, range.start);
          editor.revealRange(range, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
          this.show(edit, editor);
        }
      } else if (isIn(active.document, edit)) {
        const start = active.document.offsetAt(range.start);
        await active.edit((builder) => {
          builder.replace(range, edit.text);
        });
        const end = active.document.positionAt(start + edit.text.length);
        active.selection = new vscode.Selection(end, end);
        this.isAccepting = false;
        await this.ask();
      }
    } finally {
      this.isAccepting = false;
      if (!this.offer) {
        this.setKeys(false, false);
      }
    }
  }
}
