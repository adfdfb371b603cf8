import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";

type Converter = LanguageClient["code2ProtocolConverter"];

export interface RelayParams {
  kind: string;
  textDocument: { uri: string };
  position?: { line: number; utf16: number };
}

interface Answer {
  items: object[];
  isIncomplete?: boolean;
}

type Question = (uri: vscode.Uri, position: vscode.Position, convert: Converter) => Answer | Promise<Answer>;

const MAX_MEMBERS = 2000;
const MAX_FIXES = 20;
/** VS Code adds the file's words and the user's snippets to what a language server lists. */
const NOT_MEMBERS = [undefined, vscode.CompletionItemKind.Text, vscode.CompletionItemKind.Snippet];
const unanswered = new Set<RelayParams>();

export function isAskingAbout(document: vscode.TextDocument, kind?: string): boolean {
  const isAboutIt = (params: RelayParams): boolean => vscode.Uri.parse(params.textDocument.uri).toString() === document.uri.toString();
  return [...unanswered].some((params) => isAboutIt(params) && (!kind || params.kind === kind));
}

function locationsFrom(provider: string): Question {
  return async (uri, position, convert) => {
    const found = await vscode.commands.executeCommand<(vscode.Location | vscode.LocationLink)[]>(provider, uri, position);
    const locations = found.map((each) => {
      return "uri" in each ? each : new vscode.Location(each.targetUri, each.targetSelectionRange ?? each.targetRange);
    });
    return { items: locations.map((location) => convert.asLocation(location)) };
  };
}

async function members(uri: vscode.Uri, position: vscode.Position): Promise<Answer> {
  const list = await vscode.commands.executeCommand<vscode.CompletionList>("vscode.executeCompletionItemProvider", uri, position);
  const found = list.items.filter(({ kind }) => !NOT_MEMBERS.includes(kind));
  const items = found.slice(0, MAX_MEMBERS).map(({ label, kind = 0, filterText, detail }) => {
    // LSP counts the kinds from one, and VS Code from zero.
    return { label: typeof label === "string" ? label : label.label, kind: kind + 1, filterText, detail };
  });
  return { items, isIncomplete: Boolean(list.isIncomplete) || found.length > MAX_MEMBERS };
}

function diagnostics(uri: vscode.Uri, _position: vscode.Position, convert: Converter): Answer {
  return { items: vscode.languages.getDiagnostics(uri).map((diagnostic) => convert.asDiagnostic(diagnostic)) };
}

async function fixes(uri: vscode.Uri, position: vscode.Position, convert: Converter): Promise<Answer> {
  const range = vscode.languages.getDiagnostics(uri).find((diagnostic) => diagnostic.range.contains(position))?.range;
  if (!range) {
    return { items: [] };
  }
  await vscode.workspace.openTextDocument(uri); // unlike the other commands, this one does not read the file
  const kind = vscode.CodeActionKind.QuickFix.value;
  const actions = await vscode.commands.executeCommand<vscode.CodeAction[]>("vscode.executeCodeActionProvider", uri, range, kind, MAX_FIXES);
  const items = actions.filter(({ edit }) => edit?.size).map(({ title, edit }) => {
    const changes = edit?.entries().map(([file, edits]) => [convert.asUri(file), edits.map((each) => convert.asTextEdit(each))] as const);
    return { title, kind, edit: { changes: Object.fromEntries(changes ?? []) } };
  });
  return { items };
}

const QUESTIONS = new Map<string, Question>([
  ["definitions", locationsFrom("vscode.executeDefinitionProvider")],
  ["references", locationsFrom("vscode.executeReferenceProvider")],
  ["members", members],
  ["diagnostics", diagnostics],
  ["fixes", fixes],
]);

/**
 * Puts one of our server's questions to the user's own language server. VS Code gives an empty list when there is none,
 * and while it is starting, so an empty answer proves nothing and is passed on as no answer.
 */
export async function relay(params: RelayParams, convert: Converter): Promise<object | null> {
  const { kind, textDocument, position } = params;
  unanswered.add(params);
  try {
    const at = new vscode.Position(position?.line ?? 0, position?.utf16 ?? 0);
    const answer = await QUESTIONS.get(kind)?.(vscode.Uri.parse(textDocument.uri), at, convert);
    return answer?.items.length ? { encoding: "utf-16", ...answer } : null;
  } catch {
    return null; // the file cannot be read, or the language server has failed
  } finally {
    unanswered.delete(params);
  }
}
