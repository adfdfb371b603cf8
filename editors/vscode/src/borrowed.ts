import * as vscode from "vscode";
import type { Middleware } from "vscode-languageclient/node";
import { isAskingAbout } from "./relay";

/**
 * The documents that VS Code has opened only to answer the relay. Our server would take one for a file that the user
 * has opened, and drop the work that is waiting for the answer. So it hears of one only once that is shown or edited.
 */
export class Borrowed implements vscode.Disposable {
  private readonly announcers = new WeakMap<vscode.TextDocument, () => Promise<void>>();
  private readonly listener = vscode.window.onDidChangeVisibleTextEditors((editors) => {
    for (const { document } of editors) {
      this.announce(document)?.catch(() => undefined); // the status item reports a server that has failed
    }
  });

  readonly middleware: Middleware = {
    didOpen: async (document, next) => {
      const isShown = vscode.window.visibleTextEditors.some((editor) => editor.document === document);
      if (isAskingAbout(document) && !isShown) {
        this.announcers.set(document, () => next(document));
      } else {
        this.announcers.delete(document);
        await next(document);
      }
    },
    // The text that is announced has the change in it already.
    didChange: (event, next) => this.announce(event.document) ?? next(event),
    didClose: async (document, next) => {
      if (!this.announcers.delete(document)) {
        await next(document);
      }
    },
  };

  dispose(): void {
    this.listener.dispose();
  }

  private announce(document: vscode.TextDocument): Promise<void> | undefined {
    const announcer = this.announcers.get(document);
    this.announcers.delete(document);
    return announcer?.();
  }
}
