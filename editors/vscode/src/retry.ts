import * as vscode from "vscode";

// The edit or the move that cancels a request may be reported just after it.
const SETTLE_MS = 100;

/**
 * Asks again for ghost text that VS Code has given up on. Where `editor.quickSuggestions` is `offWhenInlineCompletions`,
 * it cancels a request at the end of a word after 750 ms, and makes no other until the next key.
 */
export class Retry {
  private watching?: vscode.Disposable;
  private timer?: NodeJS.Timeout;
  private retried?: { document: vscode.TextDocument; version: number };

  constructor(private readonly trigger: () => unknown) {}

  watch(document: vscode.TextDocument, cursor: vscode.Position, token: vscode.CancellationToken): void {
    const { version } = document;
    const wasRetried = this.retried?.document === document && this.retried.version === version;
    if (wasRetried || !hasTimeLimit(document, cursor)) {
      return;
    }
    this.watching?.dispose();
    this.watching = token.onCancellationRequested(() => {
      clearTimeout(this.timer);
      this.timer = setTimeout(() => {
        const editor = vscode.window.activeTextEditor;
        if (editor?.document === document && document.version === version && editor.selection.active.isEqual(cursor)) {
          this.retried = { document, version };
          this.trigger();
        }
      }, SETTLE_MS);
    });
  }

  cancel(): void {
    this.watching?.dispose();
    clearTimeout(this.timer);
  }
}

function hasTimeLimit(document: vscode.TextDocument, cursor: vscode.Position): boolean {
  const setting = vscode.workspace.getConfiguration("editor", document).get<unknown>("quickSuggestions");
  return JSON.stringify(setting ?? "").includes("offWhenInlineCompletions") && document.getWordRangeAtPosition(cursor) !== undefined;
}
