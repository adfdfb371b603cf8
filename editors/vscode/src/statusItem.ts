import type * as vscode from "vscode";
import type { Status } from "./server";

export function showStatus(item: vscode.StatusBarItem, status: Status, whyOff: string | undefined): void {
  const shown = status.notebook?.state === "downloading" ? status.notebook : status;
  item.text = `llm-ls ${whyOff && shown === status && status.state !== "failed" ? "off" : summarise(shown)}`;
  item.tooltip = [whyOff, status.message].filter(Boolean).join("\n") || undefined;
  item.show();
}

export function summarise(status: Status): string {
  switch (status.state) {
    case "downloading":
      return `downloading ${String(Math.floor(100 * (status.progress ?? 0)))}%`;
    case "ready":
      return `${status.model?.split(/[\\/:]/).pop() ?? ""} on ${status.device ?? ""}`;
    case "failed":
      return `failed: ${status.message?.slice(0, 40) ?? ""}…`;
    default:
      return status.state;
  }
}
