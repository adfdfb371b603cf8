import * as vscode from "vscode";
import { placeOf, type Position, type Server } from "./server";

type Found = vscode.Location | vscode.LocationLink;

/** Asks the user's own language server where the names that llm-ls chooses are defined, and passes that on. */
export async function sendDefinitions(server: Server, editor: vscode.TextEditor): Promise<void> {
  const { uri } = editor.document;
  const { positions } = await server.request<{ positions: Position[] }>("llm/names", placeOf(editor));
  const lookUps = positions.map(({ line, character }) => {
    return vscode.commands.executeCommand<Found[]>("vscode.executeDefinitionProvider", uri, new vscode.Position(line, character));
  });
  const definitions = (await Promise.all(lookUps)).flatMap((found) => found.slice(0, 1)).map((found) => {
    const [file, range] = "uri" in found ? [found.uri, found.range] : [found.targetUri, found.targetSelectionRange ?? found.targetRange];
    return { uri: file.toString(), line: range.start.line };
  });
  if (definitions.length) {
    server.notify("llm/definitions", { textDocument: { uri: uri.toString() }, definitions });
  }
}
