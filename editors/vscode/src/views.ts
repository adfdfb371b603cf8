import * as vscode from "vscode";
import { type Range, rangeOf } from "./decorations";
import { type Answer, type Hunk, RewriteMarks } from "./rewrite";
import type { Server } from "./server";
import { SECTION } from "./settings";

interface View {
  version: number;
  edit?: { range: Range; newText: string; joinsUndo: boolean };
  marks: [line: number, start: number, end: number, level: number][];
  label?: { position: { line: number }; text: string };
  answer?: Answer;
  changes?: Hunk[];
}

interface ViewState {
  document: vscode.TextDocument;
  isRequesting: boolean;
  isStale: boolean;
  showsChanges?: boolean;
}

const MARGIN_LINES = 50;

/** Keeps notebook documents as the server wants them: asks for the view, makes the edit, and draws the marks. */
export class NotebookViews {
  private readonly views = new Map<string, ViewState>();
  private readonly decorations = ["likely", "plausible", "unlikely", "rare"].map((name) =>
    vscode.window.createTextEditorDecorationType({
      backgroundColor: new vscode.ThemeColor(`llmLs.${name}`),
      rangeBehavior: vscode.DecorationRangeBehavior.ClosedClosed,
    }),
  );

  private readonly label = vscode.window.createTextEditorDecorationType({
    after: { color: new vscode.ThemeColor("editorCodeLens.foreground"), margin: "0 0 0 1ch" },
  });

  private readonly rewrite = new RewriteMarks();
  private readonly allTypes = [...this.decorations, this.label, ...this.rewrite.types];

  constructor(private readonly server: Server) {}

  register(): vscode.Disposable[] {
    const refreshAll = (): void => {
      this.views.forEach((state) => void this.refresh(state));
    };
    return [
      vscode.Disposable.from(...this.allTypes),
      // The server also tells of a document that was a notebook in an earlier sitting.
      this.server.onNotebookChanged((uri) => {
        const document = vscode.workspace.textDocuments.find((each) => each.uri.toString() === uri);
        return document && this.refresh(this.views.get(this.open(document).uri));
      }),
      this.server.onStopped(() => {
        this.forgetAll();
      }),
      vscode.window.onDidChangeVisibleTextEditors(refreshAll),
      vscode.window.onDidChangeActiveTextEditor(() => {
        this.offerEscape();
      }),
      vscode.window.onDidChangeTextEditorVisibleRanges(refreshAll),
      vscode.workspace.onDidChangeConfiguration(refreshAll),
      vscode.workspace.onDidCloseTextDocument((document) => this.views.delete(document.uri.toString())),
    ];
  }

  open(document: vscode.TextDocument): { uri: string } {
    const uri = document.uri.toString();
    if (!this.views.has(uri)) {
      this.views.set(uri, { document, isRequesting: false, isStale: false });
    }
    return { uri };
  }

  isShown(document: vscode.TextDocument): boolean {
    return this.views.has(document.uri.toString()) && hasColours();
  }

  /** Escape takes away the marks of a rewrite, while the active editor shows any. */
  private offerEscape(): void {
    const state = this.views.get(vscode.window.activeTextEditor?.document.uri.toString() ?? "");
    void vscode.commands.executeCommand("setContext", `${SECTION}.showsChanges`, state?.showsChanges ?? false);
  }

  /** The marks live in the server. The next one tells of those that it has restored. */
  private forgetAll(): void {
    this.views.clear();
    this.offerEscape();
    for (const editor of vscode.window.visibleTextEditors) {
      this.allTypes.forEach((decoration) => {
        editor.setDecorations(decoration, []);
      });
    }
  }

  private async refresh(state: ViewState | undefined): Promise<void> {
    if (!state) {
      return;
    }
    state.isStale = true;
    if (state.isRequesting) {
      return;
    }
    state.isRequesting = true;
    while (state.isStale) {
      state.isStale = false;
      // The editor or the server may have gone meanwhile. Either one's return asks again.
      await this.show(state).catch(() => undefined);
    }
    state.isRequesting = false;
  }

  /** A hidden document gets its text when it next shows. */
  private async show(state: ViewState): Promise<void> {
    const { document } = state;
    const editors = vscode.window.visibleTextEditors.filter((editor) => editor.document === document);
    const editor = editors.find((each) => each === vscode.window.activeTextEditor) ?? editors[0];
    if (!editor) {
      return;
    }
    const lines = editors.flatMap((each) => each.visibleRanges).flatMap(({ start, end }) => [start.line, end.line]);
    const { version, edit, marks, label, answer, changes } = await this.server.request<View>("llm/notebook/view", {
      textDocument: this.open(document),
      firstLine: Math.max(0, Math.min(document.lineCount, ...lines) - MARGIN_LINES),
      lastLine: Math.max(0, ...lines) + MARGIN_LINES,
    });
    if (version !== document.version || (edit && !(await write(editor, edit)))) {
      return; // the server will tell us of the newer version
    }
    const labels = (label ? [label] : []).map(({ position, text }) => {
      const { end } = document.lineAt(position.line).range;
      return { range: new vscode.Range(end, end), renderOptions: { after: { contentText: `[${text}]` } } };
    });
    editors.forEach((each) => {
      each.setDecorations(this.label, labels);
      this.rewrite.draw(each, answer, changes ?? []);
    });
    if (state.showsChanges !== (changes !== undefined)) {
      state.showsChanges = changes !== undefined;
      this.offerEscape();
    }
    const shown = hasColours() ? marks : [];
    this.decorations.forEach((decoration, level) => {
      const ranges = shown
        .filter((mark) => mark[3] === level)
        .map(([line, start, end]) => new vscode.Range(line, start, line, end));
      editors.forEach((each) => {
        each.setDecorations(decoration, ranges);
      });
    });
  }
}

function hasColours(): boolean {
  return vscode.workspace.getConfiguration(SECTION).get("colours", true);
}

/** VS Code refuses the edit if the document has changed since. */
async function write(editor: vscode.TextEditor, edit: NonNullable<View["edit"]>): Promise<boolean> {
  const range = rangeOf(edit.range);
  const follows = range.contains(editor.selection);
  const showsEnd = editor.visibleRanges.some((visible) => visible.contains(range.end));
  const done = await editor.edit(
    (builder) => {
      // Unlike `replace`, this leaves no selection over the new text.
      builder.delete(range);
      builder.insert(range.end, edit.newText);
    },
    { undoStopBefore: !edit.joinsUndo, undoStopAfter: false },
  );
  if (done && follows && showsEnd) {
    editor.revealRange(editor.selection);
  }
  return done;
}
