import * as vscode from "vscode";
import type { Server } from "./server";
import type { Switches } from "./switches";

interface Word {
  text: string;
  range: { start: { character: number } };
  probability: number;
}

/** Next words for prose, in the suggest widget. */
export function registerNextWords(server: Server, switches: Switches): vscode.Disposable {
  const provider: vscode.CompletionItemProvider = {
    async provideCompletionItems(document, cursor, token) {
      const isAfterText = /\S ?$/.test(document.lineAt(cursor).text.slice(0, cursor.character));
      if (switches.state(document).runs !== "next words" || !isAfterText) {
        return undefined;
      }
      const position = { line: cursor.line, character: cursor.character };
      const params = { textDocument: { uri: document.uri.toString() }, position };
      const { words } = await server.request<{ words: Word[] }>("llm/nextWords", params, token);
      const items = words.map((word, rank) => {
        const label = { label: word.text, description: `${(100 * word.probability).toFixed()}%` };
        const item = new vscode.CompletionItem(label, vscode.CompletionItemKind.Text);
        item.range = new vscode.Range(cursor.with({ character: word.range.start.character }), cursor);
        item.sortText = String(rank);
        return item;
      });
      return new vscode.CompletionList(items, true); // incomplete, so that each letter asks again
    },
  };
  return vscode.languages.registerCompletionItemProvider("*", provider, " ");
}
