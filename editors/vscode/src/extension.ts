import * as vscode from "vscode";
import { chooseModel } from "./models";
import { NextEdit } from "./nextEdit";
import { Notebook } from "./notebook";
import { OffFiles } from "./offFiles";
import { placeOf, Server } from "./server";
import { registerLastPrompt } from "./prompt";
import { SECTION } from "./settings";
import { Snooze, SNOOZE_MINUTES } from "./snooze";
import { showMenu, showStatus } from "./statusItem";
import { type Finish, Suggestions } from "./suggestions";
import { type State, type ToggleResult, Switches } from "./switches";
import { registerNextWords } from "./words";

const SETTLE_MS = 400;
const OUTCOME_MS = 5000;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel(SECTION, { log: true });
  const item = vscode.window.createStatusBarItem(vscode.StatusBarAlignment.Right);
  item.command = `${SECTION}.menu`;
  const offFiles = new OffFiles(context);
  const switches = new Switches(offFiles);
  const finish: Finish = (editor, unfinished) => server.finishItem(editor, unfinished);
  const suggestions: Suggestions = new Suggestions(switches, finish, () => nextEdit.leadsCursor, () => {
    nextEdit.redraw();
  });
  const server: Server = new Server(context.extension, log, suggestions.middleware, refresh);
  const nextEdit: NextEdit = new NextEdit(server, switches, (editor) => suggestions.isShowing(editor));
  const snooze = new Snooze(server, refresh);

  function whyOff(): string | undefined {
    const document = vscode.window.activeTextEditor?.document;
    return document && switches.whyOff(document);
  }

  function refresh(): void {
    const document = vscode.window.activeTextEditor?.document;
    const state: State = document ? switches.state(document) : switches.isEnabled ? { runs: "suggestions" } : {};
    showStatus(item, server.status, state, snooze.isOn);
    server.sendSwitches({ off: switches.offUris, allOff: switches.isAllOff });
    nextEdit.obeySwitches();
  }

  async function announce({ message, isAsAsked }: ToggleResult): Promise<void> {
    refresh();
    vscode.window.setStatusBarMessage(message, OUTCOME_MS);
    if (!isAsAsked) {
      void vscode.window.showWarningMessage(`llm-ls: ${message}`);
    }
    if (whyOff()) {
      await vscode.commands.executeCommand("editor.action.inlineSuggest.hide");
    }
  }

  async function snoozeFor(minutes: number): Promise<void> {
    vscode.window.setStatusBarMessage(await snooze.set(minutes), OUTCOME_MS);
    if (snooze.isOn) {
      nextEdit.clear();
      suggestions.forget();
      await vscode.commands.executeCommand("editor.action.inlineSuggest.hide");
    }
  }

  let settling: NodeJS.Timeout | undefined;

  /** Tells the server where the cursor rests. It starts with the first edit, so that only reading costs no CPU. */
  function settleSoon(): void {
    clearTimeout(settling);
    settling = setTimeout(() => {
      const editor = vscode.window.activeTextEditor;
      if (editor?.selection.isEmpty && suggestions.hasSeenEdit && !whyOff()) {
        const lines = [editor.visibleRanges[0]?.start.line, editor.visibleRanges.at(-1)?.end.line];
        const [start, end] = lines.map((line) => ({ line: line ?? editor.selection.active.line, character: 0 }));
        server.notify("llm/cursor", { ...placeOf(editor), visibleRange: { start, end } });
      }
    }, SETTLE_MS);
  }

  async function why(): Promise<string> {
    const status = await server.freshStatus();
    const document = vscode.window.activeTextEditor?.document;
    if (document && switches.state(document).runs === "next words") {
      return status.prose?.state === "failed" ? (status.prose.message ?? "") : `Next words run here. ${whyOff() ?? ""}`;
    }
    const skipped = status.state === "ready" ? suggestions.skipped : undefined;
    return whyOff() ?? skipped ?? status.why ?? status.message ?? "The server is starting.";
  }

  function command(name: string, run: (argument?: unknown) => unknown): vscode.Disposable {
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
    ...nextEdit.register(),
    ...registerLastPrompt(server),
    registerNextWords(server, switches),
    command("restart", () => server.restart()),
    command("install", () => server.install()),
    command("model", () => chooseModel(server)),
    command("log", () => {
      log.show();
    }),
    command("why", async () => server.repeatFailure() || void vscode.window.showInformationMessage(`llm-ls: ${await why()}`)),
    command("menu", async () => server.repeatFailure() || showMenu(await why(), snooze.isOn)),
    command("snooze", (minutes) => snoozeFor(typeof minutes === "number" ? minutes : SNOOZE_MINUTES)),
    command("endSnooze", () => snoozeFor(0)),
    command("suggest", () => suggestions.ask()),
    command("toggle", async () => announce(await switches.toggle(vscode.window.activeTextEditor?.document))),
    editorCommand("toggleLanguage", async ({ document }) => announce(await switches.toggleLanguage(document))),
    editorCommand("toggleFile", ({ document }) => announce(switches.toggleFile(document))),
    editorCommand("acceptWord", (editor) => suggestions.accept(editor, "word")),
    editorCommand("acceptLine", (editor) => suggestions.accept(editor, "line")),
    editorCommand("acceptRest", (editor) => suggestions.accept(editor, "rest")),
    editorCommand("next", (editor) => suggestions.cycle(editor, 1)),
    editorCommand("previous", (editor) => suggestions.cycle(editor, -1)),
    editorCommand("dismiss", (editor) => {
      suggestions.forget();
      server.notify("llm/dismissed", placeOf(editor));
      return vscode.commands.executeCommand("editor.action.inlineSuggest.hide");
    }),
    vscode.window.onDidChangeTextEditorSelection(settleSoon),
    vscode.window.onDidChangeActiveTextEditor(settleSoon),
    vscode.window.onDidChangeTextEditorVisibleRanges(settleSoon),
    vscode.window.onDidChangeActiveTextEditor(refresh),
    vscode.workspace.onDidOpenTextDocument(refresh), // also when a document's language changes
    vscode.workspace.onDidOpenNotebookDocument(refresh),
    vscode.window.onDidChangeWindowState(refresh), // another window may have switched a file off
    vscode.workspace.onWillRenameFiles(({ files }) => {
      for (const { oldUri, newUri } of files) {
        offFiles.followRename(oldUri, newUri);
      }
      refresh();
    }),
    vscode.workspace.onDidSaveTextDocument((document) => {
      switches.onSaved(document);
      refresh();
    }),
    vscode.workspace.onDidCloseTextDocument((document) => {
      switches.onClosed(document);
    }),
    vscode.workspace.onDidChangeTextDocument((event) => {
      suggestions.onEdit(event);
    }),
    vscode.workspace.onDidChangeConfiguration(async (event) => {
      if (event.affectsConfiguration(SECTION)) {
        switches.onSettingsChanged();
        refresh();
        await (event.affectsConfiguration(`${SECTION}.command`) ? server.restart() : server.sendSettings());
      }
    }),
  );
  void server.restart();
}
