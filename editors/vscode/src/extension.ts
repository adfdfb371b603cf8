import * as vscode from "vscode";
import { chooseModel } from "./models";
import { Notebook } from "./notebook";
import { Server } from "./server";
import { SECTION, Switches } from "./settings";
import { showStatus, summarise } from "./statusItem";
import { Suggestions } from "./suggestions";
import { registerNextWords } from "./words";

const SETTLE_MS = 400;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel(SECTION, { log: true });
  const item = vscode.window.createStatusBarItem(vscode.StatusBarAlignment.Right);
  item.command = "llm-ls.why";
  const switches = new Switches();
  const suggestions = new Suggestions(switches, (editor, unfinished) => server.finishItem(editor, unfinished));
  const server: Server = new Server(context.extension, log, suggestions.middleware, refresh);

  function whyOff(): string | undefined {
    const document = vscode.window.activeTextEditor?.document;
    return document && switches.whyOff(document);
  }

  function refresh(): void {
    showStatus(item, server.status, whyOff());
  }

  let settling: NodeJS.Timeout | undefined;

  /** Only reading costs no CPU: the server hears of the cursor from the first edit on. */
  function settleSoon(): void {
    clearTimeout(settling);
    settling = setTimeout(() => {
      const editor = vscode.window.activeTextEditor;
      if (editor?.selection.isEmpty && suggestions.hasSeenEdit && !whyOff()) {
        server.tell("llm/cursor", editor);
      }
    }, SETTLE_MS);
  }

  async function why(): Promise<string> {
    const status = await server.freshStatus();
    if (status.state === "idle") {
      return whyOff() ?? "The model loads when you start typing.";
    }
    if (status.state !== "ready") {
      return status.message ?? `The model is ${summarise(status)}.`;
    }
    const last = status.last && `The last request gave a suggestion, in ${status.last.waitMs.toFixed()} ms.`;
    return whyOff() ?? suggestions.skipped ?? status.last?.reason ?? last ?? "No request has finished yet.";
  }

  function command(name: string, run: () => unknown): vscode.Disposable {
    return vscode.commands.registerCommand(`${SECTION}.${name}`, run);
  }

  function editorCommand(name: string, run: (editor: vscode.TextEditor) => unknown): vscode.Disposable {
    return command(name, () => vscode.window.activeTextEditor && run(vscode.window.activeTextEditor));
  }

  context.subscriptions.push(
    new vscode.Disposable(() => {
      server.stop();
    }),
    log,
    item,
    ...new Notebook(server).register(),
    registerNextWords(server, switches),
    command("restart", () => server.restart()),
    command("install", () => server.install()),
    command("model", () => chooseModel(server)),
    command("log", () => {
      log.show();
    }),
    command("why", async () => void vscode.window.showInformationMessage(`llm-ls: ${await why()}`)),
    command("suggest", () => suggestions.ask()),
    command("toggle", () => switches.toggle()),
    editorCommand("toggleLanguage", ({ document }) => switches.toggleLanguage(document)),
    editorCommand("toggleFile", ({ document }) => {
      switches.toggleFile(document);
      refresh();
    }),
    editorCommand("acceptWord", (editor) => suggestions.accept(editor, "word")),
    editorCommand("acceptLine", (editor) => suggestions.accept(editor, "line")),
    editorCommand("next", (editor) => suggestions.cycle(editor, 1)),
    editorCommand("previous", (editor) => suggestions.cycle(editor, -1)),
    editorCommand("dismiss", (editor) => {
      suggestions.forget();
      server.tell("llm/dismissed", editor);
      return vscode.commands.executeCommand("editor.action.inlineSuggest.hide");
    }),
    vscode.window.onDidChangeTextEditorSelection(settleSoon),
    vscode.window.onDidChangeActiveTextEditor(settleSoon),
    vscode.window.onDidChangeActiveTextEditor(refresh),
    vscode.workspace.onDidOpenTextDocument(refresh), // also when a document's language changes
    vscode.workspace.onDidChangeTextDocument((event) => {
      suggestions.onEdit(event);
    }),
    vscode.workspace.onDidChangeConfiguration(async (event) => {
      if (event.affectsConfiguration(SECTION)) {
        refresh();
        await (event.affectsConfiguration(`${SECTION}.command`) ? server.restart() : server.sendSettings());
      }
    }),
  );
  void server.restart();
}
