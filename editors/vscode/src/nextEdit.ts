import * as vscode from "vscode";
import { rangeOf } from "./decorations";
import { applyInBuffers, applyInEditor, distanceTo, fits, type InlineEdit, isIn, showFileOf } from "./inlineEdit";
import { drawEdit, drawHint, erase, hintFor, keysFor, showOutcome } from "./offerView";
import { placeOf, type Server } from "./server";
import { SECTION, setContext } from "./settings";
import { SuggestWidget } from "./suggestWidget";
import type { Switches } from "./switches";

interface Offer {
  edit: InlineEdit;
  distance: number;
  /** How many edits of this change are left, once the server has counted them. */
  left: number;
  /** Whether ghost text or the suggest widget has stood before it for Tab. */
  hadRival: boolean;
}

const PAUSE_MS = 600;
/** Someone who is pressing Tab in a rhythm needs this long to see that the offers have ended. */
const OVERSHOOT_MS = 1000;

function isPastIndent({ document, selection: { active } }: vscode.TextEditor): boolean {
  return active.character > document.lineAt(active).firstNonWhitespaceCharacterIndex;
}

/** Asks for the next edit in a pause, and lets Tab jump to it and then apply it. */
export class NextEdit {
  /** Whether we have jumped or edited since the user last typed. Ghost text would then take Tab from the offer. */
  leadsCursor = false;
  private offer?: Offer;
  /** Where Tab last left the cursor, until the user moves it. Tab stays ours there, also between two offers. */
  private placed?: { document: vscode.TextDocument; cursor: vscode.Position };
  /** Whether the last change may go on in a file that the user opens. */
  private isUnfinished = false;
  private timer?: NodeJS.Timeout;
  private request?: vscode.CancellationTokenSource;
  /** Set while the edits and the moves of the cursor are our own. */
  private isActing = false;
  /** Set from the edit that a rival has made until `placed` is. */
  private followsRival = false;
  private queue = Promise.resolve();
  /** Counts what the user has done other than take offers. A key that waited through such a thing is dropped. */
  private interruptions = 0;
  private readonly widget = new SuggestWidget();

  constructor(
    private readonly server: Server,
    private readonly switches: Switches,
    private readonly showsGhostText: (editor: vscode.TextEditor) => boolean,
  ) {}

  register(): vscode.Disposable[] {
    return [
      vscode.commands.registerCommand(`${SECTION}.acceptNextEdit`, () => this.enqueue((editor) => this.accept(editor))),
      vscode.commands.registerCommand(`${SECTION}.applyRemainingEdits`, () => this.enqueue((editor) => this.applyRemaining(editor))),
      vscode.commands.registerCommand(`${SECTION}.tab`, () => {
        const editor = vscode.window.activeTextEditor;
        // On a busy machine, the key can come before VS Code has heard that we gave it back.
        const isOurs = this.isActing || this.followsRival || (editor !== undefined && this.takesTab(editor));
        return vscode.commands.executeCommand(isOurs ? `${SECTION}.acceptNextEdit` : "tab");
      }),
      vscode.commands.registerCommand(`${SECTION}.dismissNextEdit`, () => {
        this.server.notify("llm/nextEditDismissed", {});
        this.clear();
      }),
      this.widget.register(() => {
        this.redraw();
      }),
      vscode.workspace.onDidChangeTextDocument((event) => {
        this.onEdit(event);
      }),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor, kind }) => {
        this.onMove(textEditor, kind === vscode.TextEditorSelectionChangeKind.Mouse);
      }),
      vscode.window.onDidChangeActiveTextEditor((editor) => {
        if (!this.isActing && !(editor && this.isPlaced(editor))) {
          this.clear();
          this.timer = this.isUnfinished ? setTimeout(() => void this.ask(true), PAUSE_MS) : undefined;
        }
      }),
    ];
  }

  obeySwitches(): void {
    const document = vscode.window.activeTextEditor?.document;
    if (this.offer && !this.isActing && !(document && this.isOn(document))) {
      this.clear();
    }
  }

  /** Draws the offer, and claims the keys that its hint names. */
  redraw(): void {
    const editor = vscode.window.activeTextEditor;
    const { offer } = this;
    if (!editor || !offer || this.isActing) {
      return;
    }
    const widgetWantsTab = this.widget.wantsTab(editor.document);
    const hasRival = widgetWantsTab || this.showsGhostText(editor);
    offer.hadRival ||= hasRival;
    const hint = hintFor(offer.edit, editor, keysFor(editor, this.takesTab(editor), hasRival), offer.left);
    void setContext("hasNextEdit", true);
    void setContext("widgetTakesTab", widgetWantsTab);
    // Decorations reach the page sooner than keys are claimed, and a quick Tab would indent.
    void setContext("nextEditTakesTab", this.takesTab(editor)).then(() => {
      if (this.offer === offer && !this.isActing) {
        drawEdit(offer.edit);
        drawHint(editor, hint);
      }
    });
  }

  clear(): void {
    this.interruptions++;
    this.followsRival = false;
    clearTimeout(this.timer);
    this.request?.cancel();
    if (this.offer || this.placed) {
      this.offer = undefined;
      this.placed = undefined;
      erase();
      void setContext("hasNextEdit", false);
      void setContext("nextEditTakesTab", false);
    }
  }

  private isOn(document: vscode.TextDocument): boolean {
    return vscode.workspace.getConfiguration(SECTION, document).get<boolean>("nextEdit", true) && !this.switches.whyOff(document);
  }

  private isPlaced({ document, selection }: vscode.TextEditor): boolean {
    return this.placed?.document === document && selection.isEmpty && selection.active.isEqual(this.placed.cursor);
  }

  /** In a line's indent, Tab indents, unless we have put the cursor there. */
  private takesTab(editor: vscode.TextEditor): boolean {
    const hasOneCursor = editor.selection.isEmpty && editor.selections.length === 1;
    return this.isPlaced(editor) || (this.offer !== undefined && hasOneCursor && isPastIndent(editor));
  }

  private onEdit({ document, contentChanges, reason }: vscode.TextDocumentChangeEvent): void {
    const editor = vscode.window.activeTextEditor;
    if (!contentChanges.length || this.isActing) {
      return;
    }
    if (document === editor?.document) {
      // If the hint's first Tab went to ghost text or the widget, its second is on the way.
      const wentToRival = this.offer?.hadRival && contentChanges.some(({ text }) => text.length > 2);
      this.leadsCursor = false;
      this.clear();
      if (reason !== undefined) {
        return; // only undo and redo give a reason
      }
      if (wentToRival) {
        this.followsRival = true;
        void this.enqueue((active) => this.askAfterRival(active));
      } else {
        this.timer = setTimeout(() => void this.ask(), PAUSE_MS);
      }
    } else if (this.offer && isIn(document, this.offer.edit)) {
      this.clear();
    }
  }

  /** Moving towards the offer keeps it, so that the user can look at it. Moving away means that they have other plans. */
  private onMove(editor: vscode.TextEditor, isClick: boolean): void {
    if (this.isActing || editor !== vscode.window.activeTextEditor || this.isPlaced(editor)) {
      return;
    }
    if (!this.offer) {
      if (this.placed) {
        this.clear();
      }
      return;
    }
    const distance = distanceTo(this.offer.edit, editor);
    if (distance > this.offer.distance || (isClick && distance > 0)) {
      this.clear();
    } else {
      this.placed = undefined;
      this.offer.distance = distance;
      this.redraw();
    }
  }

  private async edits(method: string, editor: vscode.TextEditor, token: vscode.CancellationToken): Promise<InlineEdit[]> {
    // The status item reports a server that has failed.
    const reply = await this.server.request<{ edits: InlineEdit[] }>(method, placeOf(editor), token).catch(() => undefined);
    return reply && !token.isCancellationRequested ? reply.edits : [];
  }

  private newRequest(): vscode.CancellationToken {
    this.request?.cancel();
    this.request = new vscode.CancellationTokenSource();
    return this.request.token;
  }

  /** If the user has only come to this file, an offer for another one is unwanted. */
  private async ask(isVisit = false): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (editor?.selections.length !== 1 || !this.isOn(editor.document)) {
      return;
    }
    const token = this.newRequest();
    const [edit] = await this.edits("textDocument/copilotInlineEdit", editor, token);
    if (!token.isCancellationRequested) {
      this.isUnfinished = edit !== undefined;
    }
    if (edit && (!isVisit || isIn(editor.document, edit))) {
      const offer = { edit, distance: distanceTo(edit, editor), left: 0, hadRival: false };
      this.offer = offer;
      this.redraw();
      void this.edits("llm/remainingEdits", editor, token).then((edits) => {
        offer.left = edits.length;
        this.redraw();
      });
    }
  }

  /** Keys may come faster than edits are made, so each waits for the one before. */
  private enqueue(work: (editor: vscode.TextEditor) => Promise<void>): Promise<void> {
    const { interruptions } = this;
    const run = async (): Promise<void> => {
      const editor = vscode.window.activeTextEditor;
      if (editor && interruptions === this.interruptions) {
        clearTimeout(this.timer);
        try {
          await work(editor);
        } catch (error) {
          this.clear();
          throw error;
        }
        this.endIfNoOffer();
      }
    };
    this.queue = this.queue.then(run, run);
    return this.queue;
  }

  private endIfNoOffer(): void {
    const editor = vscode.window.activeTextEditor;
    if (editor && this.placed && !this.offer) {
      void setContext("hasNextEdit", false);
      drawHint(editor, "No more edits");
      this.timer = setTimeout(() => {
        this.clear();
      }, OVERSHOOT_MS);
    }
  }

  /** Runs something that edits or moves, and notes where it leaves the cursor. */
  private async act(action?: () => Promise<void>): Promise<void> {
    this.isActing = true;
    erase();
    try {
      await action?.();
      // VS Code answers in order, so once this is back, the events for all that we did have come.
      await setContext("nextEditTakesTab", true);
    } finally {
      this.isActing = false;
    }
    const editor = vscode.window.activeTextEditor;
    this.placed = editor && { document: editor.document, cursor: editor.selection.active };
  }

  private async askAfterRival(editor: vscode.TextEditor): Promise<void> {
    await this.act();
    this.followsRival = false;
    if (!isPastIndent(editor)) {
      this.clear();
    }
    await this.ask();
    this.releaseTabIfNoOffer();
  }

  private async accept(editor: vscode.TextEditor): Promise<void> {
    const { offer } = this;
    void vscode.commands.executeCommand("hideSuggestWidget");
    if (offer?.distance && !offer.edit.isRepair) {
      await this.jump(offer, editor);
    } else if (offer) {
      await this.apply(offer.edit, editor);
    }
  }

  private async jump(offer: Offer, from: vscode.TextEditor): Promise<void> {
    const { edit } = offer;
    this.leadsCursor = true;
    await this.act(async () => {
      const editor = isIn(from.document, edit) ? from : await showFileOf(edit);
      const range = editor.document.validateRange(rangeOf(edit.range));
      editor.selection = new vscode.Selection(range.start, range.start);
      editor.revealRange(range, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
    });
    const editor = vscode.window.activeTextEditor;
    if (editor && fits(editor.document, edit) && this.isOn(editor.document)) {
      offer.distance = distanceTo(edit, editor);
      this.redraw();
    } else {
      // The edit that comes in its place has not been seen, so the keys that are waiting must not apply it.
      this.interruptions++;
      this.offer = undefined;
      await this.ask();
    }
  }

  private async apply(edit: InlineEdit, editor: vscode.TextEditor): Promise<void> {
    this.offer = undefined;
    this.request?.cancel();
    this.leadsCursor = true;
    await this.act(async () => {
      if (fits(editor.document, edit)) {
        await applyInEditor(edit, editor);
      } else {
        await applyInBuffers([edit], (document) => this.isOn(document));
      }
    });
    await this.ask();
    if (edit.isRepair) {
      this.releaseTabIfNoOffer();
    }
  }

  /** The user was in the middle of typing, and may want Tab for that. */
  private releaseTabIfNoOffer(): void {
    if (!this.offer && this.placed) {
      this.clear();
    }
  }

  private async applyRemaining(editor: vscode.TextEditor): Promise<void> {
    const token = this.newRequest();
    const edits = this.isOn(editor.document) ? await this.edits("llm/remainingEdits", editor, token) : [];
    if (!edits.length) {
      if (!token.isCancellationRequested) {
        showOutcome([], 0);
      }
      return;
    }
    void vscode.commands.executeCommand("hideSuggestWidget");
    this.offer = undefined;
    this.leadsCursor = true;
    await this.act(async () => {
      showOutcome(await applyInBuffers(edits, (document) => this.isOn(document)), edits.length);
    });
    await this.ask();
  }
}
