import * as vscode from "vscode";

/** Follows the suggest widget. VS Code tells only the providers of ghost text about it, so this is one that gives none. */
export class SuggestWidget {
  /** The text for which the widget has an item selected that would change it. */
  private completing?: { document: vscode.TextDocument; version: number };

  register(onChange: () => void): vscode.Disposable {
    return vscode.languages.registerInlineCompletionItemProvider("*", {
      provideInlineCompletionItems: (document, _cursor, { selectedCompletionInfo: selected }) => {
        const changesText = selected && selected.text !== document.getText(selected.range);
        this.completing = changesText ? { document, version: document.version } : undefined;
        onChange();
        return [];
      },
    });
  }

  /** Whether accepting the selected item would change the text. If it is the word just typed, Tab has nothing to do there. */
  wantsTab(document: vscode.TextDocument): boolean {
    return this.completing?.document === document && this.completing.version === document.version;
  }
}
