import * as vscode from "vscode";
import { CommitMessages } from "./commitMessage";
import { type Range, rangeOf } from "./decorations";
import { Focus } from "./focus";
import { pickOptions, pickTake, withoutIcons } from "./pickers";
import { NotebookViews } from "./views";
import type { Server } from "./server";
import { SECTION } from "./settings";

interface Candidate {
  label: string;
  probability: number;
}

interface Token extends Candidate {
  range: Range;
  alternatives: (Candidate & { id: number })[];
}

interface NotebookResult {
  message: string;
  offer?: { model: string; size: string; purpose?: string };
}

const CHOOSE = `${SECTION}.notebook.choose`;
const MESSAGE_MS = 8000;

function say(message: string): void {
  vscode.window.setStatusBarMessage(message, MESSAGE_MS);
}

function warn(error: unknown): void {
  void vscode.window.showWarningMessage(`llm-ls: ${error instanceof Error ? error.message : String(error)}`);
}

function percent(candidate: Candidate): string {
  return `${(100 * candidate.probability).toFixed(1)}%`;
}

/** appendText leaves URLs, entities and icons alive. A backslash makes any ASCII punctuation literal. */
function literal(text: string): string {
  return text.replace(/[!-/:-@[-`{-~]/g, "\\$&");
}

/** Notebook mode: the user's commands, as requests. */
export class Notebook {
  private readonly views: NotebookViews;
  private readonly commitMessages: CommitMessages;
  private readonly focus = new Focus();
  private running?: vscode.CancellationTokenSource;
  private lastInstruction = "";

  constructor(private readonly server: Server) {
    this.views = new NotebookViews(server);
    this.commitMessages = new CommitMessages(server);
  }

  register(): vscode.Disposable[] {
    const commands: Record<string, (editor: vscode.TextEditor) => unknown> = {
      continue: (editor) => this.start("run", editor),
      continueWith: (editor) => this.startWithOptions("run", editor),
      retry: (editor) => this.start("retry", editor),
      retryWith: (editor) => this.startWithOptions("retry", editor),
      rewrite: (editor) => this.rewrite(editor),
      takes: (editor) => pickTake(this.server, this.place(editor)).then(say, warn),
      original: (editor) => this.ask("original", this.place(editor)),
      forget: (editor) => this.ask("forget", this.place(editor)),
      next: (editor) => this.ask("cycle", { ...this.place(editor), step: 1 }),
      previous: (editor) => this.ask("cycle", { ...this.place(editor), step: -1 }),
      alternatives: (editor) => this.pickAlternative(editor),
      score: (editor) => this.start("score", editor),
      pin: (editor) => this.ask("pin", this.place(editor)),
    };
    return [
      ...this.views.register(),
      ...this.focus.register(),
      this.server.onStopped(() => this.running?.cancel()),
      ...Object.entries(commands).map(([name, run]) =>
        vscode.commands.registerCommand(`${SECTION}.notebook.${name}`, async () => {
          const box = await this.focus.messageBox();
          const editor = vscode.window.activeTextEditor;
          if (typeof box === "object") {
            await this.actInBox(name, box);
          } else if (box === "unknown" && /^(continue|retry)/.test(name)) {
            say("llm-ls cannot write here. Click where the text is to go, and ask again.");
          } else if (editor) {
            await run(editor);
          }
        }),
      ),
      vscode.commands.registerCommand(`${SECTION}.commitMessage`, (from?: vscode.SourceControl) => this.commit(from?.rootUri, false)),
      vscode.commands.registerCommand(`${SECTION}.notebook.stop`, () => this.running?.cancel()),
      vscode.commands.registerCommand(`${SECTION}.notebook.hideChanges`, () => {
        return vscode.window.activeTextEditor && this.ask("hideChanges", this.place(vscode.window.activeTextEditor));
      }),
      vscode.commands.registerCommand(`${SECTION}.notebook.fetch`, () => this.ask("fetch", {})),
      vscode.commands.registerCommand(`${SECTION}.notebook.colours`, () => {
        const settings = vscode.workspace.getConfiguration(SECTION);
        return settings.update("colours", !settings.get("colours"), vscode.ConfigurationTarget.Global);
      }),
      vscode.commands.registerCommand(CHOOSE, (params: object) => this.run("choose", params)),
      vscode.languages.registerHoverProvider("*", { provideHover: (document, at) => this.hover(document, at) }),
    ];
  }

  /** A command that is given in Source Control's message box must not act on the file behind it. */
  private async actInBox(command: string, box: vscode.TextDocument): Promise<void> {
    if (command.startsWith("continue") || command.startsWith("retry")) {
      await this.commit(CommitMessages.rootOf(box), command.startsWith("retry"));
    } else {
      say("In the commit message's box, llm-ls can only continue and retry.");
    }
  }

  private commit(root: vscode.Uri | undefined, isRetry: boolean): Promise<void> {
    return this.work(async (token) => ({ message: await this.commitMessages.write(root, isRetry, token) }));
  }

  private place({ document, selection }: vscode.TextEditor): object {
    const [start, end, position] = [selection.start, selection.end, selection.active].map(plain);
    return { textDocument: this.views.open(document), position, range: { start, end } };
  }

  private async start(method: string, editor: vscode.TextEditor, options = ""): Promise<void> {
    await this.run(method, { ...this.place(editor), options });
  }

  private async startWithOptions(method: string, editor: vscode.TextEditor): Promise<void> {
    const options = await pickOptions(this.server, this.place(editor), method === "run" ? "Continue" : "Retry").catch(warn);
    if (typeof options === "string") {
      await this.start(method, editor, options);
    }
  }

  private async rewrite(editor: vscode.TextEditor): Promise<void> {
    const instruction = await vscode.window.showInputBox({
      prompt: "What should the model do with the selection?",
      placeHolder: "add type hints",
      value: this.lastInstruction,
    });
    if (instruction) {
      await this.run("rewrite", { ...this.place(editor), instruction: (this.lastInstruction = instruction) });
    }
  }

  private run(method: string, params: object): Promise<void> {
    return this.work((token) => this.server.request(`llm/notebook/${method}`, params, token));
  }

  private ask(method: string, params: object): Promise<void> {
    return this.report(this.server.request(`llm/notebook/${method}`, params));
  }

  /** Starts something that Escape stops, and that stops whatever ran before it. */
  private async work(start: (token: vscode.CancellationToken) => Promise<NotebookResult>): Promise<void> {
    this.running?.cancel();
    const running = (this.running = new vscode.CancellationTokenSource());
    const asking = this.report(start(running.token), running.token);
    vscode.window.setStatusBarMessage("$(loading~spin) llm-ls is working. Escape stops.", asking);
    await vscode.commands.executeCommand("setContext", `${SECTION}.isWriting`, true);
    await asking;
    if (this.running === running) {
      await vscode.commands.executeCommand("setContext", `${SECTION}.isWriting`, false);
    }
  }

  private async report(result: Promise<NotebookResult>, token?: vscode.CancellationToken): Promise<void> {
    try {
      const { message, offer } = await result;
      say(message);
      if (offer) {
        const question = `llm-ls: Download ${offer.model} (${offer.size}) for ${offer.purpose ?? "better prose"}?`;
        void vscode.window.showInformationMessage(question, "Download").then((yes) => yes && this.ask("fetch", {}));
      }
    } catch (error) {
      if (!token?.isCancellationRequested) {
        warn(error);
      }
    }
  }

  private async pickAlternative(editor: vscode.TextEditor): Promise<void> {
    const place = this.place(editor);
    const token = await this.server.request<Token | null>("llm/notebook/token", place);
    if (!token) {
      vscode.window.setStatusBarMessage("This text has no probabilities. Use “llm-ls: Score”.", MESSAGE_MS);
      return;
    }
    const row = (candidate: Candidate): string => `${percent(candidate)}  ${withoutIcons(candidate.label)}`;
    const items = token.alternatives.map((each) => ({ label: row(each), id: each.id }));
    const item = await vscode.window.showQuickPick(items, { placeHolder: `${percent(token)}  ${token.label}` });
    if (item) {
      await this.run("choose", { ...place, id: item.id });
    }
  }

  private async hover(document: vscode.TextDocument, at: vscode.Position): Promise<vscode.Hover | undefined> {
    if (!this.views.isShown(document)) {
      return undefined;
    }
    const place = { textDocument: this.views.open(document), position: plain(at) };
    const token = await this.server.request<Token | null>("llm/notebook/token", place);
    if (!token) {
      return undefined;
    }
    const cells = token.alternatives.map((each) => {
      const params = encodeURIComponent(JSON.stringify([{ ...place, id: each.id }]));
      return `${percent(each)} [${literal(each.label)}](<command:${CHOOSE}?${params}> "Choose this")`;
    });
    // A hover is too low for ten rows, so they stand in two columns.
    const height = Math.ceil(cells.length / 2);
    const rows = cells.slice(0, height).map((cell, row) => `| ${cell} | ${cells[row + height] ?? ""} |`);
    const text = new vscode.MarkdownString(
      [`| ${percent(token)} | ${literal(token.label)} |`, "|:-|:-|", ...rows].join("\n"),
    );
    text.isTrusted = { enabledCommands: [CHOOSE] };
    return new vscode.Hover(text, rangeOf(token.range));
  }
}

function plain({ line, character }: vscode.Position): object {
  return { line, character };
}
