import * as vscode from "vscode";
import type { Middleware } from "vscode-languageclient/node";
import { isAskingAbout } from "./relay";
import { Retry } from "./retry";
import { setContext } from "./settings";
import type { Switches } from "./switches";
import { acceptPart, itemOf, leadsTo, snippetOf, type Target, targetOf, type Unit } from "./target";

/** The latest reply, and the line that it was made for. */
interface ActiveSuggestion {
  document: vscode.TextDocument;
  lineCount: number;
  cursor: vscode.Position;
  after: string;
  targets: Target[];
  /** VS Code is given only this one, since it would not tell us which of several it shows. */
  shown: Target;
  isInvoked: boolean;
}

export type Finish = (editor: vscode.TextEditor, unfinished: string) => Promise<vscode.InlineCompletionItem[]>;

const COUNT_MS = 4000;
const BUILT_IN = { word: "acceptNextWord", line: "acceptNextLine", rest: "commit" };

function run(command: string, ...parameters: unknown[]): Thenable<unknown> {
  return vscode.commands.executeCommand(`editor.action.inlineSuggest.${command}`, ...parameters);
}

/** Decides which of VS Code's requests reach the server, and holds the suggestion that shows. */
export class Suggestions {
  /** Why the last request was not sent. */
  skipped?: string;
  hasSeenEdit = false;
  private active?: ActiveSuggestion;
  private readonly retry = new Retry(() => run("trigger", { explicit: false }));
  private wasDeleting = false;
  private isAccepting = false;
  private accepting = Promise.resolve();
  private keysWaiting = 0;
  /** Which alternative to select, counted from the present one, once a request by hand has brought them. */
  private step = 0;

  constructor(
    private readonly switches: Switches,
    private readonly finish: Finish,
    private readonly followsNextEdit: () => boolean,
    private readonly onChange: () => void,
  ) {}

  readonly middleware: Middleware = {
    provideCompletionItem: (document, cursor, context, token, next) => {
      // The relay's question must not come back to the server that asked it.
      return this.switches.whyOff(document) || isAskingAbout(document, "members") ? [] : next(document, cursor, context, token);
    },
    provideInlineCompletionItems: async (document, cursor, context, token, next) => {
      const isInvoked = context.triggerKind === vscode.InlineCompletionTriggerKind.Invoke;
      const selected = context.selectedCompletionInfo;
      const held = selected ? undefined : this.typedAlong(document, cursor);
      const line = document.lineAt(cursor).text;
      if (!isInvoked && held && (held.isInvoked || !this.switches.whyOff(document))) {
        return [itemOf(held.shown, line, cursor)];
      }
      if (!isInvoked && (this.switches.whyOff(document) ?? (this.skipped = this.whyNotNow()))) {
        return [];
      }
      const { version, lineCount } = document;
      const step = held ? this.step : 0;
      this.skipped = this.active = undefined;
      this.step = 0;
      if (isInvoked) {
        this.retry.cancel();
      } else {
        this.retry.watch(document, cursor, token);
      }
      const result = await next(document, cursor, context, token);
      if (!result || document.version !== version || (!isInvoked && this.followsNextEdit())) {
        return [];
      }
      const found = (Array.isArray(result) ? result : result.items).map((item) => targetOf(item, line, cursor.character));
      const targets = held && step ? [held.shown, ...found.filter(({ text }) => text !== held.shown.text)] : found;
      if (!targets[0]) {
        return [];
      }
      this.active = { document, lineCount, cursor, after: line.slice(cursor.character), targets, shown: targets[0], isInvoked };
      this.select(this.active, step);
      void setContext("wasAskedFor", isInvoked);
      this.onChange();
      return [itemOf(this.active.shown, line, cursor, selected?.range.start.character)];
    },
  };

  onEdit({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    if (contentChanges.length && document === vscode.window.activeTextEditor?.document) {
      this.hasSeenEdit = true;
      this.wasDeleting = contentChanges.every((change) => change.text === "");
      const isElsewhere = contentChanges.some((change) => change.range.start.line !== this.active?.cursor.line);
      if (!this.isAccepting && (this.wasDeleting || isElsewhere)) {
        this.active = undefined;
      }
    }
  }

  forget(): void {
    this.retry.cancel();
    this.active = undefined;
    this.onChange();
  }

  isShowing({ document, selection }: vscode.TextEditor): boolean {
    return this.typedAlong(document, selection.active) !== undefined;
  }

  async ask(step = 0): Promise<void> {
    this.step = step;
    this.retry.cancel();
    await run("hide"); // or VS Code would keep the line that shows, and list the block behind it
    await run("trigger");
  }

  async cycle({ document, selection }: vscode.TextEditor, step: number): Promise<void> {
    const active = this.typedAlong(document, selection.active);
    if (!active) {
      await run(step > 0 ? "showNext" : "showPrevious"); // another extension's suggestion
    } else if (active.isInvoked) {
      this.select(active, step);
      await this.redraw();
    } else {
      await this.ask(step);
    }
  }

  /** Keys may come faster than edits are made, so each waits for the one before. */
  async accept(editor: vscode.TextEditor, unit: Unit): Promise<void> {
    // The ghost text is gone for a moment after each part, and the keys that accept it must still do so.
    this.keysWaiting++;
    void setContext("isAccepting", true);
    this.accepting = this.accepting.catch(() => undefined).then(() => this.acceptNow(editor, unit));
    try {
      await this.accepting;
    } finally {
      this.keysWaiting--;
      void setContext("isAccepting", this.keysWaiting > 0);
    }
  }

  private async acceptNow(editor: vscode.TextEditor, unit: Unit): Promise<void> {
    const { document } = editor;
    const cursor = editor.selection.active;
    const active = this.typedAlong(document, cursor);
    if (!active) {
      await run(BUILT_IN[unit]);
      return;
    }
    const line = document.lineAt(cursor).text;
    const { range, text, behind, left, cursor: next } = acceptPart(active.shown, line, cursor, unit);
    this.active = {
      ...active,
      lineCount: document.lineCount + (text + behind).split("\n").length - 1,
      cursor: next,
      after: (behind + line.slice(range.end.character)).replace(/\r?\n.*/s, ""),
      targets: [left],
      shown: left,
    };
    void setContext("wasAskedFor", true);
    this.isAccepting = true;
    try {
      const options = { undoStopBefore: true, undoStopAfter: true, keepWhitespace: true };
      await editor.insertSnippet(snippetOf(text, behind), range, options);
    } finally {
      this.isAccepting = false;
    }
    // With nothing left, this asks the server, and the keys must not wait for that.
    const showing = run("trigger", { explicit: false });
    if (this.isShowing(editor)) {
      await showing;
    }
  }

  private select(active: ActiveSuggestion, step: number): void {
    const { targets } = active;
    const index = (targets.indexOf(active.shown) + step + targets.length) % targets.length;
    active.shown = targets[index] ?? active.shown;
    if (step || targets.length > 1) {
      vscode.window.setStatusBarMessage(`Suggestion ${String(index + 1)} of ${String(targets.length)}`, COUNT_MS);
    }
    void this.finishShown(active);
  }

  /** An alternative comes as its first line, and gets its later lines once the user looks at it. */
  private async finishShown(active: ActiveSuggestion): Promise<void> {
    const [editor, { shown, document }] = [vscode.window.activeTextEditor, active];
    if (!editor || !shown.unfinished) {
      return;
    }
    const [{ version }, cursor] = [document, editor.selection.active];
    const [item] = await this.finish(editor, shown.unfinished);
    if (item && this.active === active && active.shown === shown && document.version === version) {
      active.shown = targetOf(item, document.lineAt(cursor).text, cursor.character);
      active.targets = active.targets.map((each) => (each === shown ? active.shown : each));
      await this.redraw();
    }
  }

  private async redraw(): Promise<void> {
    await run("hide");
    await run("trigger", { explicit: false });
  }

  private whyNotNow(): string | undefined {
    if ((vscode.window.activeTextEditor?.selections.length ?? 0) > 1) {
      return "There are no suggestions with several cursors.";
    }
    if (this.followsNextEdit()) {
      return "A next edit has just brought the cursor here.";
    }
    return this.wasDeleting ? "The last key deleted text." : undefined;
  }

  /** The active suggestion, if the user has only typed along one of its targets. It drops the other targets. */
  private typedAlong(document: vscode.TextDocument, cursor: vscode.Position): ActiveSuggestion | undefined {
    const active = this.active;
    if (active?.document !== document || active.lineCount !== document.lineCount || active.cursor.line !== cursor.line) {
      return undefined;
    }
    const line = document.lineAt(cursor).text;
    if (cursor.isBefore(active.cursor) || line.slice(cursor.character) !== active.after) {
      return undefined;
    }
    active.targets = active.targets.filter((target) => leadsTo(target, line, cursor.character));
    active.shown = active.targets.includes(active.shown) ? active.shown : (active.targets[0] ?? active.shown);
    return active.targets.length ? active : undefined;
  }
}
