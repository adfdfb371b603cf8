import * as vscode from "vscode";
import type { Server } from "./server";

/** The part of the Git extension's API that we use. */
interface Repository {
  rootUri: vscode.Uri;
  inputBox: { value: string };
}

interface GitExtension {
  getAPI(version: 1): { repositories: Repository[] };
}

/** Writes commit messages into Source Control's message box. */
export class CommitMessages {
  /** What the box held before and after the model last wrote there. */
  private last?: { before: string; after: string; wasTheModels: boolean };

  constructor(private readonly server: Server) {}

  /** The work tree of the repository that a message box belongs to. */
  static rootOf(box: vscode.TextDocument): vscode.Uri | undefined {
    const root = /rootUri=(.*)/.exec(box.uri.query)?.[1];
    return root ? vscode.Uri.parse(decodeURIComponent(root)) : undefined;
  }

  /** Goes on with the box's text, or writes the model's last part again. Resolves to a message for the user. */
  async write(root: vscode.Uri | undefined, isRetry: boolean, token: vscode.CancellationToken): Promise<string> {
    const { rootUri, inputBox } = await repositoryAt(root);
    const held = inputBox.value;
    const last = held === this.last?.after ? this.last : undefined;
    const [before, isTheModels] = isRetry && last ? [last.before, last.wasTheModels] : [held, last !== undefined];
    const params = { repository: rootUri.toString(), text: before, isTheModels, isRetry };
    const { text, message } = await this.server.request<{ text: string; message: string }>("llm/commitMessage", params, token);
    if (token.isCancellationRequested || !text) {
      return message;
    }
    if (inputBox.value !== held) {
      return "You edited the message, so it stays as you have it. Ask again.";
    }
    this.last = { before, after: before + text, wasTheModels: isTheModels };
    inputBox.value = this.last.after;
    return message;
  }
}

async function repositoryAt(root: vscode.Uri | undefined): Promise<Repository> {
  const git = await vscode.extensions.getExtension<GitExtension>("vscode.git")?.activate();
  const repositories = git?.getAPI(1).repositories ?? [];
  const found = repositories.filter(({ rootUri }) => !root || rootUri.path === root.path);
  if (!found[0] || found.length > 1) {
    throw new Error("Ask for the commit message in the message box of a Git repository.");
  }
  return found[0];
}
