import type * as vscode from "vscode";
import type { Status } from "./server";
import type { State } from "./switches";

export function showStatus(item: vscode.StatusBarItem, status: Status, state: State): void {
  item.text = `llm-ls ${describe(status, state)}`;
  item.tooltip = [state.whyOff, status.message].filter(Boolean).join("\n") || undefined;
  item.show();
}

function describe(status: Status, { runs }: State): string {
  if (runs === "next words" && status.prose) {
    return `next words: ${summarise(status.prose)}`;
  }
  const urgent = [status, status.notebook].find((each) => each?.state === "failed" || each?.state === "downloading");
  if (urgent) {
    return summarise(urgent);
  }
  return runs === "next words" ? `next words: ${summarise(status)}` : runs ? summarise(status) : "off";
}

function summarise(status: Status): string {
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
