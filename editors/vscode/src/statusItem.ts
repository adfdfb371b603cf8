import * as vscode from "vscode";
import { withoutIcons } from "./pickers";
import type { Status } from "./server";
import { SECTION } from "./settings";
import { SNOOZE_MINUTES } from "./snooze";
import type { State } from "./switches";

export function showStatus(item: vscode.StatusBarItem, status: Status, state: State, isSnoozed: boolean): void {
  item.text = `llm-ls ${isSnoozed && state.runs ? "snoozed" : describe(status, state)}`;
  item.tooltip = [state.whyOff, status.message].filter(Boolean).join("\n") || undefined;
  item.show();
}

/** What a click on the item shows. `why` says why there was no suggestion. */
export async function showMenu(why: string, isSnoozed: boolean): Promise<void> {
  const items: (vscode.QuickPickItem & { command: string; minutes?: number })[] = [
    { label: "Why Was There No Suggestion?", detail: withoutIcons(why), command: "why" },
    ...(isSnoozed ? [{ label: "End the Snooze", command: "endSnooze" }] : []),
    { label: `Snooze for ${String(SNOOZE_MINUTES)} Minutes`, command: "snooze" },
    { label: "Snooze for an Hour", command: "snooze", minutes: 60 },
    { label: "Turn Suggestions On or Off", command: "toggle" },
    { label: "Choose a Model", command: "model" },
    { label: "Open the Log", command: "log" },
  ];
  const chosen = await vscode.window.showQuickPick(items, { placeHolder: SECTION });
  await vscode.commands.executeCommand("workbench.action.focusActiveEditorGroup"); // or it would go back to the item
  if (chosen) {
    await vscode.commands.executeCommand(`${SECTION}.${chosen.command}`, chosen.minutes);
  }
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
    case "ready":
      return `${status.model?.split(/[\\/:]/).pop() ?? ""} on ${status.device ?? ""}`;
    case "failed":
      return `failed: ${status.message?.slice(0, 40) ?? ""}…`;
    default:
      return status.activity ?? status.state;
  }
}
