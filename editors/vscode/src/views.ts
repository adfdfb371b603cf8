import * as vscode from "vscode";
import type { Server } from "./server";
import { SECTION } from "./settings";

interface View {
  version: number;
  edit?: { range: Record<"start" | "end", { line: number; character: number }>; newText: string; joinsUndo: boolean };
  marks: [line: number, start: number, end: number, level: number][];
  label?: { position: { line: number }; text: string };
}

interface ViewState {
  document: vscode.TextDocument;
  isRequesting: boolean;
  isStale: boolean;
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

  constructor(private readonly server: Server) {}

  register(): vscode.Disposable[] {
    const refreshAll = (): void => {
      this.views.forEach((state) => void this.refresh(state));
    };
    return [
      vscode.Disposable.from(...this.decorations, this.label),
      // The server also tells of a document that was a notebook in an earlier sitting.
      this.server.onNotebookChanged((uri) => {
        const document = vscode.workspace.textDocuments.find((each) => each.uri.toString() === uri);
        return document && this.refresh(this.views.get(this.open(document).uri));
      }),
      this.server.onStopped(() => {
        this.forgetAll();
      }),
      vscode.window.onDidChangeVisibleTextEditors(refreshAll),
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

  /** The marks live in the server. The next one tells of those that it has restored. */
  private forgetAll(): void {
    this.views.clear();
    for (const editor of vscode.window.visibleTextEditors) {
      [...this.decorations, this.label].forEach((decoration) => {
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
      await this.show(state.document).catch(() => undefined);
    }
    state.isRequesting = false;
  }

  /** A hidden document gets its text when it next shows. */
  private async show(document: vscode.TextDocument): Promise<void> {
    const editors = vscode.window.visibleTextEditors.filter((editor) => editor.document === document);
    const editor = editors.find((each) => each === vscode.window.activeTextEditor) ?? editors[0];
    if (!editor) {
      return;
    }
    const lines = editors.flatMap((each) => each.visibleRanges).flatMap(({ start, end }) => [start.line, end.line]);
    const { version, edit, marks, label } = await this.server.request<View>("llm/notebook/view", {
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
    });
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
  const { start, end } = edit.range;
  const range = new vscode.Range(start.line, start.character, end.line, end.character);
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
