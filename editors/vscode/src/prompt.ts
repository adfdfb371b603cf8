import * as vscode from "vscode";
import type { Server } from "./server";
import { SECTION } from "./settings";

const SCHEME = `${SECTION}-prompt`;
const URI = vscode.Uri.from({ scheme: SCHEME, path: "Last Prompt" });

/** Shows the last prompt in a read-only document, which VS Code neither saves nor backs up. */
export function registerLastPrompt(server: Server): vscode.Disposable[] {
  const changed = new vscode.EventEmitter<vscode.Uri>();
  return [
    vscode.Disposable.from(changed),
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      onDidChange: changed.event,
      provideTextDocumentContent: async () => (await server.request<{ text: string }>("llm/lastPrompt", {})).text,
    }),
    vscode.commands.registerCommand(`${SECTION}.prompt`, async () => {
      changed.fire(URI);
      await vscode.window.showTextDocument(URI);
    }),
  ];
}
