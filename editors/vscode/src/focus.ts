import * as vscode from "vscode";
import { SECTION } from "./settings";

const MESSAGE_BOX = "vscode-scm";
const PROBE = vscode.CodeActionKind.Empty.append(`${SECTION}.focus`);
const DO_NOTHING = `${SECTION}.focusFound`;
const PATIENCE_MS = 3000;

/**
 * Says whether the focus is in Source Control's message box. The active editor stays the last file's while it is, and
 * VS Code has no call that tells. It does ask for code actions where the focus is, so we have it ask for one of ours.
 */
export class Focus {
  private found?: (document: vscode.TextDocument) => void;

  register(): vscode.Disposable[] {
    const provider: vscode.CodeActionProvider = {
      provideCodeActions: (document, _range, { only }) => {
        if (only?.value !== PROBE.value) {
          return [];
        }
        this.found?.(document);
        // With no action to apply, VS Code would tell the user that there is none.
        const action = new vscode.CodeAction(SECTION, PROBE);
        action.command = { title: SECTION, command: DO_NOTHING };
        return [action];
      },
    };
    return [
      vscode.commands.registerCommand(DO_NOTHING, () => undefined),
      vscode.languages.registerCodeActionsProvider("*", provider, { providedCodeActionKinds: [PROBE] }),
    ];
  }

  /** The message box that has the focus, or "unknown" if VS Code does not say, as in a read-only editor. */
  async messageBox(): Promise<vscode.TextDocument | "unknown" | undefined> {
    if (!vscode.workspace.textDocuments.some(({ uri }) => uri.scheme === MESSAGE_BOX)) {
      return undefined;
    }
    return new Promise((resolve) => {
      this.found = (document) => {
        resolve(document.uri.scheme === MESSAGE_BOX ? document : undefined);
      };
      setTimeout(resolve, PATIENCE_MS, "unknown");
      void vscode.commands.executeCommand("editor.action.codeAction", { kind: PROBE.value, apply: "first" });
    });
  }
}
