import * as vscode from "vscode";
import type { Server } from "./server";
import { SECTION } from "./settings";

interface Model {
  name: string;
  detail: string;
  current: boolean;
}

export async function chooseModel(server: Server): Promise<void> {
  const { models } = await server.request<{ models: Model[] }>("llm/models", {});
  const items = models.map(({ name, detail, current }) => ({
    label: name,
    description: current ? `${detail}, in use` : detail,
  }));
  const item = await vscode.window.showQuickPick(items, { placeHolder: "A model downloads when you choose it" });
  if (!item) {
    return;
  }
  // This setting is stronger than the config file, where the server would save the choice.
  const settings = vscode.workspace.getConfiguration(SECTION);
  const isInSettings = Boolean(settings.get<string | null>("model"));
  try {
    const { message } = await server.request<{ message: string }>("llm/useModel", { name: item.label, save: !isInSettings });
    if (isInSettings) {
      await settings.update("model", item.label, !settings.inspect("model")?.workspaceValue);
    }
    void vscode.window.showInformationMessage(`llm-ls: ${message}`);
  } catch (error) {
    // A download may fail minutes later, when VS Code's own dialog would interrupt the typist.
    void vscode.window.showWarningMessage(`llm-ls: ${error instanceof Error ? error.message : String(error)}`);
  }
}
