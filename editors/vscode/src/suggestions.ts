import * as vscode from "vscode";
import type { Middleware } from "vscode-languageclient/node";
import type { Switches } from "./settings";

/** The latest reply, and the line that it was made for. */
interface Offer {
  document: vscode.TextDocument;
  lineCount: number;
  cursor: vscode.Position;
  before: string;
  after: string;
  items: vscode.InlineCompletionItem[];
}

const UNSPACED_SCRIPT = /^[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;

/** Decides which of VS Code's requests reach the server. */
export class Suggestions {
  /** Why the last request was not sent. */
  skipped?: string;
  hasSeenEdit = false;
  private offer?: Offer;
  private wasDeleting = false;

  constructor(private readonly switches: Switches) {}

  readonly middleware: Middleware = {
    provideCompletionItem: (document, cursor, context, token, next) => {
      return this.switches.whyOff(document) ? [] : next(document, cursor, context, token);
    },
    provideInlineCompletionItems: async (document, cursor, context, token, next) => {
      if (context.triggerKind === vscode.InlineCompletionTriggerKind.Automatic) {
        const left = context.selectedCompletionInfo ? [] : this.typedAlong(document, cursor);
        if (left.length) {
          return left;
        }
        if ((this.skipped = this.switches.whyOff(document) ?? this.whyNotNow())) {
          return [];
        }
      }
      this.skipped = this.offer = undefined;
      const { version, lineCount } = document;
      const line = document.lineAt(cursor).text;
      const result = await next(document, cursor, context, token);
      if (!result || document.version !== version) {
        return [];
      }
      const items = Array.isArray(result) ? result : result.items;
      const [before, after] = [line.slice(0, cursor.character), line.slice(cursor.character)];
      this.offer = { document, lineCount, cursor, before, after, items };
      return items;
    },
  };

  onEdit({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    if (contentChanges.length && document === vscode.window.activeTextEditor?.document) {
      this.hasSeenEdit = true;
      this.wasDeleting = contentChanges.every((change) => change.text === "");
      if (this.wasDeleting || contentChanges.some((change) => change.range.start.line !== this.offer?.cursor.line)) {
        this.offer = undefined;
      }
    }
  }

  forget(): void {
    this.offer = undefined;
  }

  /** VS Code's own command takes a whole Japanese sentence for one word. */
  async acceptWord(editor: vscode.TextEditor): Promise<void> {
    const cursor = editor.selection.active;
    const [item, ...others] = this.typedAlong(editor.document, cursor);
    const typed = item?.range ? cursor.character - item.range.start.character : 0;
    const ghost = typeof item?.insertText === "string" && !others.length ? item.insertText.slice(typed) : "";
    const [word] = new Intl.Segmenter(undefined, { granularity: "word" }).segment(ghost);
    if (word && UNSPACED_SCRIPT.test(word.segment)) {
      await editor.edit((edit) => {
        edit.insert(cursor, word.segment);
      });
      await vscode.commands.executeCommand("editor.action.inlineSuggest.trigger", { explicit: false });
    } else {
      await vscode.commands.executeCommand("editor.action.inlineSuggest.acceptNextWord");
    }
  }

  private whyNotNow(): string | undefined {
    if ((vscode.window.activeTextEditor?.selections.length ?? 0) > 1) {
      return "There are no suggestions with several cursors.";
    }
    return this.wasDeleting ? "The last key deleted text." : undefined;
  }

  /** The items of the offer whose beginning has been typed, with their ranges stretched over that. */
  private typedAlong(document: vscode.TextDocument, cursor: vscode.Position): vscode.InlineCompletionItem[] {
    const offer = this.offer;
    if (offer?.document !== document || offer.lineCount !== document.lineCount || offer.cursor.line !== cursor.line) {
      return [];
    }
    const line = document.lineAt(cursor).text;
    const grown = cursor.character - offer.cursor.character;
    if (grown < 0 || !line.startsWith(offer.before) || line.slice(cursor.character) !== offer.after) {
      return [];
    }
    return offer.items.flatMap(({ insertText, range }) => {
      const typed = line.slice(range?.start.character, cursor.character);
      return range && typeof insertText === "string" && insertText.startsWith(typed) && insertText !== typed
        ? [new vscode.InlineCompletionItem(insertText, range.with({ end: range.end.translate(0, grown) }))]
        : [];
    });
  }
}
