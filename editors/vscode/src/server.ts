import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { homedir } from "node:os";
import * as vscode from "vscode";
import { CloseAction, ErrorAction, type InitializeParams, type InlineCompletionList, LanguageClient, type Middleware } from "vscode-languageclient/node";
import { Borrowed } from "./borrowed";
import { install, installedProgram } from "./installer";
import { relay, type RelayParams } from "./relay";
import { hasDefaultCommand, SECTION, serverCommand, serverSettings } from "./settings";

export interface Status {
  state: "idle" | "installing" | "downloading" | "loading" | "ready" | "failed";
  model?: string | null;
  device?: string | null;
  activity?: string;
  message?: string;
  notebook?: Status;
  prose?: Status;
  why?: string;
}

export interface Position {
  line: number;
  character: number;
}

const STATUS = "llm/status";
const STARTING: Status = { state: "loading" };
const SCHEMES = ["file", "untitled", "vscode-notebook-cell", "vscode-remote", "vscode-vfs"];

const ACTIONS = { "Open Log": "log", Restart: "restart", Install: "install", Update: "install" };
type Action = keyof typeof ACTIONS;

function showWithActions(show: typeof vscode.window.showErrorMessage, message: string, actions: Action[]): void {
  void show(`llm-ls: ${message}`, ...actions).then((choice) => {
    return choice && vscode.commands.executeCommand(`${SECTION}.${ACTIONS[choice]}`);
  });
}

export function placeOf({ document, selection: { active } }: vscode.TextEditor): object {
  return { textDocument: { uri: document.uri.toString() }, position: { line: active.line, character: active.character } };
}

/** The library shows up to three messages for one failure. We show one, which says what to do. */
class QuietClient extends LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data instanceof Error ? data.message : data, false);
  }

  protected override fillInitializeParams(params: InitializeParams): void {
    super.fillInitializeParams(params);
    params.capabilities.experimental = { llmLsRichItems: true, llmLsSwitches: true, llmLsRelay: true };
  }
}

/** Starts and stops the server, sends it messages, and keeps its status. */
export class Server {
  status: Status = { state: "idle" };
  private running?: { client: LanguageClient; child: ChildProcess };
  private restarting = Promise.resolve();
  private readonly notebookChanged = new vscode.EventEmitter<string>();
  readonly onNotebookChanged = this.notebookChanged.event;
  private readonly stopped = new vscode.EventEmitter<void>();
  readonly onStopped = this.stopped.event;
  private sentSwitches = "";
  private failureActions: Action[] = [];

  constructor(
    private readonly extension: vscode.Extension<unknown>,
    private readonly log: vscode.LogOutputChannel,
    private readonly middleware: Middleware,
    private readonly onStatus: () => void,
  ) {}

  restart(): Promise<void> {
    return (this.restarting = this.restarting.then(() => this.start()));
  }

  async install(): Promise<void> {
    if (!hasDefaultCommand()) {
      throw new Error("Reset llm-ls.command first: it would run in place of the installed server.");
    }
    if (this.status.state === "installing") {
      return;
    }
    await this.restarting;
    this.stop();
    this.setStatus({ state: "installing", message: "The server is being installed." });
    try {
      await install(this.extension.extensionPath, this.log);
      await this.restart();
    } catch (error) {
      this.fail(error instanceof Error ? error.message : String(error), ["Open Log", "Install"]);
    }
  }

  stop(): void {
    const running = this.running;
    this.running = undefined;
    this.sentSwitches = "";
    this.stopped.fire();
    // A hung server answers no shutdown request.
    running?.client.stop().catch(() => undefined).finally(() => running.child.kill());
  }

  async freshStatus(): Promise<Status> {
    return this.running?.client.isRunning() ? this.running.client.sendRequest<Status>(STATUS) : this.status;
  }

  async request<Result>(method: string, params: object, token?: vscode.CancellationToken): Promise<Result> {
    await this.restarting;
    if (!this.running) {
      throw new Error(this.status.message ?? "The server is not running.");
    }
    // An undefined token would be sent as a second parameter.
    const { client } = this.running;
    return token ? client.sendRequest<Result>(method, params, token) : client.sendRequest<Result>(method, params);
  }

  async finishItem(editor: vscode.TextEditor, unfinished: string): Promise<vscode.InlineCompletionItem[]> {
    const list = await this.request<InlineCompletionList>("llm/finishItem", { ...placeOf(editor), unfinished });
    const result = await this.running?.client.protocol2CodeConverter.asInlineCompletionResult(list);
    return result?.items ?? [];
  }

  notify(method: string, params: object): void {
    if (this.running?.client.isRunning()) {
      void this.running.client.sendNotification(method, params);
    }
  }

  sendSwitches(params: { off: string[]; allOff: boolean }): void {
    if (this.running?.client.isRunning() && this.sentSwitches !== JSON.stringify(params)) {
      this.sentSwitches = JSON.stringify(params);
      void this.running.client.sendNotification("llm/switches", params);
    }
  }

  /** Shows again, with its buttons, why the server is not running. Says whether there was such a failure. */
  repeatFailure(): boolean {
    const hasFailed = !this.running && this.status.state === "failed";
    if (hasFailed) {
      showWithActions(vscode.window.showErrorMessage, this.status.message ?? "", this.failureActions);
    }
    return hasFailed;
  }

  async sendSettings(): Promise<void> {
    await this.running?.client.sendNotification("workspace/didChangeConfiguration", { settings: serverSettings() });
  }

  private async start(): Promise<void> {
    this.stop();
    this.setStatus(STARTING);
    const [program = "", ...parameters] = serverCommand();
    let child: ChildProcess;
    try {
      // Not the workspace's folder: it may be on another machine, or hold a program of the same name.
      child = spawn(program, parameters, { cwd: homedir(), windowsHide: true });
      await once(child, "spawn");
    } catch {
      this.failToFind(`Cannot run "${program}".`, "Install llm-ls, or set llm-ls.command.");
      return;
    }
    const client = this.connect(child);
    const running = (this.running = { client, child });
    const failIfCurrent = (message: string): void => {
      if (this.running === running) {
        this.fail(message);
      }
    };
    child.on("exit", (code, signal) => {
      failIfCurrent(`The server ended (${String(code ?? signal)}). See the log, then restart it.`);
    });
    client.onNotification(STATUS, (status: Status) => {
      if (this.running === running) {
        this.setStatus(status);
      }
    });
    client.onNotification("llm/notebook/changed", (params: { textDocument: { uri: string } }) => {
      this.notebookChanged.fire(params.textDocument.uri);
    });
    client.onRequest("llm/relay", (params: RelayParams) => relay(params, client.code2ProtocolConverter));
    client.start().then(
      () => {
        if (this.running === running) {
          this.onInitialized(program, client);
        }
      },
      () => {
        failIfCurrent("The server ended before it was ready. See the log, then restart it.");
      },
    );
  }

  private onInitialized(program: string, { initializeResult: result }: LanguageClient): void {
    if (!result?.capabilities.inlineCompletionProvider) {
      this.failToFind(`"${program}" is Hugging Face's llm-ls, or another program.`, "Set llm-ls.command to ours.");
      return;
    }
    this.setStatus(this.status === STARTING ? { state: "idle" } : this.status);
    const { version } = this.extension.packageJSON as { version: string };
    const isOlder = version.localeCompare(result.serverInfo?.version ?? "", "en", { numeric: true }) > 0;
    if (isOlder && program === installedProgram()) {
      showWithActions(vscode.window.showInformationMessage, "The server is older than this extension.", ["Update"]);
    }
  }

  private connect(child: ChildProcess): LanguageClient {
    const borrowed = new Borrowed();
    child.once("exit", () => {
      borrowed.dispose();
    });
    return new QuietClient(SECTION, SECTION, () => Promise.resolve(child), {
      documentSelector: SCHEMES.map((scheme) => ({ scheme })),
      initializationOptions: serverSettings,
      initializationFailedHandler: () => false,
      outputChannel: this.log,
      middleware: { ...this.middleware, ...borrowed.middleware },
      errorHandler: {
        error: () => ({ action: ErrorAction.Continue, handled: true }),
        closed: () => ({ action: CloseAction.DoNotRestart, handled: true }),
      },
    });
  }

  private failToFind(cause: string, fix: string): void {
    if (hasDefaultCommand()) {
      this.fail(`${cause} Install our server into a private environment?`, ["Install"]);
    } else {
      this.fail(`${cause} ${fix}`);
    }
  }

  private fail(message: string, actions: Action[] = ["Open Log", "Restart"]): void {
    this.stop();
    this.setStatus({ state: "failed", message });
    this.failureActions = actions;
    this.repeatFailure();
  }

  private setStatus(status: Status): void {
    this.status = status;
    this.onStatus();
  }
}
