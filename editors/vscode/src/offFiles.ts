import * as vscode from "vscode";

const KEY = "offFiles";

/** The URIs of the files that the user has switched off. They outlast a tab and a window. */
export class OffFiles {
  constructor(private readonly context: vscode.ExtensionContext) {}

  get all(): string[] {
    return [this.context.globalState, this.context.workspaceState].flatMap((store) => store.get<string[]>(KEY, []));
  }

  has(uri: vscode.Uri): boolean {
    return this.all.includes(uri.toString());
  }

  set(uri: vscode.Uri, isOff: boolean): void {
    if (this.has(uri) !== isOff) {
      // Each window has an Untitled-1 of its own.
      const store = uri.scheme === "untitled" ? this.context.workspaceState : this.context.globalState;
      const others = store.get<string[]>(KEY, []).filter((each) => each !== uri.toString());
      void store.update(KEY, isOff ? [...others, uri.toString()] : others);
    }
  }

  /** `from` may be a folder. The old name stays off too, since an undo or a checkout can bring the file back. */
  followRename(from: vscode.Uri, to: vscode.Uri): void {
    const old = from.toString();
    for (const uri of this.all.filter((each) => each === old || each.startsWith(`${old}/`))) {
      this.set(vscode.Uri.parse(to.toString() + uri.slice(old.length)), true);
    }
  }
}
